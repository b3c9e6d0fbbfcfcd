import { Fault } from "../../core/fault.ts";
import { addLesson, forget as forgetOne, readLesson } from "../../core/team-memory.ts";
import { oneLine, printable } from "../../report/format.ts";
import { MEMORY_REF, readMemory, updateMemory } from "../../workspace/memory-ref.ts";
import { openMemory } from "../local/memory.ts";

export const FETCH_HINT = `To get those of the App or the Action, run \`git fetch origin ${MEMORY_REF}:${MEMORY_REF}\`.`;

function print(...lines: string[]): number {
  process.stdout.write(lines.map((line) => `${printable(oneLine(line))}\n`).join(""));
  return 0;
}

export async function list(options: { json?: boolean }, env: NodeJS.ProcessEnv): Promise<number> {
  const { lessons, checks } = await readMemory(await openMemory(env));
  if (options.json) {
    process.stdout.write(`${JSON.stringify({ lessons, checks }, null, 2)}\n`);
    return 0;
  }
  if (lessons.length + checks.length === 0) return print("There are no lessons and no standing checks.", FETCH_HINT);
  return print(
    ...lessons.map(({ id, text, paths, author, source }) => {
      return `${id} ${text} (${paths.length > 0 ? `for ${paths.join(", ")}, ` : ""}by ${author} in ${source})`;
    }),
    ...checks.map(({ id, criterion, source }) => `${id} ${criterion} (from ${source})`),
  );
}

export async function remember(words: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const access = await openMemory(env);
  const draft = { ...readLesson(words.join(" ")), author: access.author.name, source: "local mode" };
  const { id, paths } = await updateMemory(access, (memory) => addLesson(memory, draft));
  return print(`Remembered as ${id}, for ${paths.join(", ") || "the whole repository"}.`);
}

export async function forget(given: string, env: NodeJS.ProcessEnv): Promise<number> {
  const id = given.toUpperCase();
  const words = await updateMemory(await openMemory(env), (memory) => forgetOne(memory, id));
  if (words !== undefined) return print(`Forgot ${id}: ${words}`);
  throw new Fault(
    "unknown-id",
    `There is no ${JSON.stringify(given)} to forget.`,
    "`orchestrate memory` lists the ids.",
  );
}
