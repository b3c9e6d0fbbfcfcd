import { cutText } from "../../agent/content.ts";
import { renderPrompt } from "../../config/prompts.ts";
import { MEMORY_FOLDER } from "../../workspace/workspace.ts";
import type { Uses } from "../context.ts";
import type { Writer } from "./writer.ts";

// Edits that were not committed when their agent or their run ended are kept as a patch in the run's storage. They are
// on no branch and count for nothing. The next agent that has the same job starts with them in its tree, so they pass
// every guard and check together with its own work.

const SHOWN_CHARACTERS = 40_000;
const SAVED = "An agent did not finish. Its edits are saved for the next attempt, and are not on the branch.";
const NOT_KEPT = "Part of the unfinished work was not kept.";

type Context = Uses<"report" | "blobs">;

/** Saves what changed since the snapshot under a job's name, and takes it out of the tree. */
export async function setAside({ report, blobs }: Context, writer: Writer, job: string, before: string): Promise<void> {
  try {
    const { changes, objections } = await writer.collectCommittable(before);
    for (const objection of objections) report.note(`${NOT_KEPT} ${objection}`);
    if (changes.files.length === 0) return;
    const patch = await blobs.put(await writer.exportChanges(before, changes));
    report.stage.unfinished = { ...report.stage.unfinished, [job]: patch };
    report.note(SAVED);
  } finally {
    // Even if they could not be saved, unchecked edits must not reach a later commit.
    await writer.restore(before);
  }
}

/** Puts the saved edits of these jobs back into the tree. Returns what to tell the agent, which is empty if none. */
export async function restoreUnfinished(
  { report, blobs }: Context,
  writer: Writer,
  jobs: readonly string[],
  before: string,
): Promise<string> {
  const patches = jobs.flatMap((job) => report.stage.unfinished?.[job] ?? []);
  if (patches.length === 0) return "";
  let rejected = "";
  for (const patch of patches) rejected += await writer.importChanges(await blobs.get(patch));
  const rest = rejected && `${MEMORY_FOLDER}/unfinished/${jobs[0]}.patch`;
  if (rest) await writer.files().writeFile(rest, rejected);
  const { files } = await writer.changesSince(before);
  const dropped = report.stage.notes.filter((note) => note.startsWith(NOT_KEPT));
  return `\n\n${renderPrompt("unfinished-work", { files: files.map(({ path }) => path), rest, dropped })}`;
}

/** Shows the saved edits of these jobs without applying them. Returns what to tell the agent, which is empty if none. */
export async function describeUnfinished(
  { report, blobs }: Context,
  writer: Writer,
  jobs: readonly string[],
): Promise<string> {
  const patches = await Promise.all(
    jobs
      .flatMap((job) => report.stage.unfinished?.[job] ?? [])
      .map(async (hash) => writer.describeChanges(await blobs.get(hash))),
  );
  const patch = cutText(patches.join(""), SHOWN_CHARACTERS);
  return patch && `\n\n${renderPrompt("unfinished-work", { patch })}`;
}

export function forgetUnfinished({ report: { stage } }: Uses<"report">, jobs: readonly string[]): void {
  for (const job of jobs) delete stage.unfinished?.[job];
  if (Object.keys(stage.unfinished ?? {}).length === 0) stage.notes = stage.notes.filter((note) => note !== SAVED);
}

/** Once an agent has finished the work, what an earlier attempt had to drop is no longer missing. */
export function forgetDropped({ report: { stage } }: Uses<"report">): void {
  if (Object.keys(stage.unfinished ?? {}).length === 0)
    stage.notes = stage.notes.filter((note) => !note.startsWith(NOT_KEPT));
}
