/** The defaults that bound a run. Whatever one of them cuts is reported. */
export const LIMITS = {
  runsAtOnce: 2,
  fixRounds: 3,
  debateRounds: 3,
  outsidePushes: 3,
  findingsPerAnswer: 25,
  /** Turns of an agent that only reads. A writer is bounded by the budget and by `idleTurns`. */
  turns: 80,
  /** Turns in a row in which no new call succeeds. */
  idleTurns: 20,
  toolCallsPerTurn: 16,
  answerRetries: 2,
  compactions: 3,
  /** A conversation goes on from a summary before it passes any of these three. */
  contextTokens: 300_000,
  contextImages: 90,
  contextBytes: 18 * 1024 * 1024,
  imagesPerMessage: 60,
  imageBytesPerMessage: 12 * 1024 * 1024,
  toolResultCharacters: 60_000,
  blobBytes: 32 * 1024 * 1024,
  commitBytes: 20 * 1024 * 1024,
  commitFiles: 2000,
  /** A file whose patch is larger than this is counted, and neither loaded nor reviewed. */
  patchBytes: 1024 * 1024,
  /** Head and tail of a command's output, together. */
  outputBytes: 30_000,
  /** A command that prints more than this is ended. */
  printedBytes: 128 * 1024 * 1024,
  /** The smallest `max_tokens` that a call is shrunk to when money runs short. */
  minOutputTokens: 4000,
  routes: 6,
  /** Views with steps in a UI review, and states of QA's walks that are measured. */
  views: 8,
  qaStates: 12,
  stages: 100,
  subagentDepth: 2,
  /** Starts and resumes on one issue and its pull request. */
  runsPerThreadHour: 10,
  crashes: 3,
  /** Attempts at the repository's own failed checks, until a person acts. */
  ciRounds: 3,
  ticketDepth: 2,
  /** Child runs at any depth below the run that a person started. */
  tickets: 10,
  taskImages: 8,
  taskFiles: 4,
  taskFileCharacters: 20_000,
  taskCommentCharacters: 60_000,
} as const;
