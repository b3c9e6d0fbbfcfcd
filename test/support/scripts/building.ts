import { idsIn, type Reply, type Script, submit, together, write } from "../model/index.ts";

// Scripts for the agents that write: builders and fixers.

export const done = (summary = "Done.", extra = {}) => submit({ summary, ...extra });

/** The calls in one turn, and the answer in the next. */
export const answerAfter = (calls: Reply[], answer: Reply): Reply[] =>
  calls.length > 0 ? [together(...calls), answer] : [answer];

/** Writes these files in one turn. */
export const writes = (files: Record<string, string>) =>
  together(...Object.entries(files).map(([path, content]) => write(path, content)));

export const builds = (subject: string, ...calls: Reply[]) =>
  answerAfter(calls, done("Done.", { commit_subject: subject }));

/** The same answer for each finding in the prompt. */
export const results = (prompt: string, outcome = "fixed", note = "Mended.", extra = {}) =>
  submit({ results: idsIn(prompt).map((id) => ({ id, outcome, note })), ...extra });

/** Makes these calls, and reports every finding as fixed. */
export const fixes =
  (note: string, ...calls: Reply[]): Script =>
  ({ prompt }) =>
    answerAfter(calls, results(prompt, "fixed", note));

export const declines =
  (note: string): Script =>
  ({ prompt }) => [results(prompt, "declined", note)];

/** Makes the change that is listed for the finding, and says that it is fixed, however often it is asked. */
export const fixer =
  (changes: Record<string, Reply>): Script =>
  ({ prompt, turn }) =>
    turn === 0 ? changes[idsIn(prompt)[0]] : results(prompt);

/** An agent that builds, and then has a script for each attempt at a finding. The last serves all later ones. */
export const builder =
  (build: Script, ...attempts: Script[]): Script =>
  ({ prompt }) => {
    if (idsIn(prompt).length === 0) return build;
    const earlier = new Set(prompt.match(/^\s*Round \d+:/gm)).size;
    return attempts[Math.min(earlier, attempts.length - 1)];
  };

export const findsCause = submit({ root_cause: "A line is missing.", fix: "Add it." });

/** Holds a script's replies back until `release` is called. */
export function held(script: Script) {
  let release: () => void;
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  return { release, script: () => released.then(() => script) };
}
