import { tmpdir } from "node:os";
import { Fault } from "../core/fault.ts";
import { mapStrings, parseJson } from "../core/json.ts";
import type { Redact } from "../core/redact.ts";
import { emptyMemory, type TeamMemory, teamMemorySchema } from "../core/team-memory.ts";
import { type SideRefAccess, updateSideRef } from "./side-ref.ts";
import type { Repository } from "./workspace.ts";

export const MEMORY_REF = "refs/orchestrate/memory";
const FILE = "memory.json";

export interface MemoryAccess extends Omit<SideRefAccess, "ref" | "workDir"> {
  redact: Redact;
}

function parseMemory(bytes: Buffer | undefined): TeamMemory {
  const { data, error } = teamMemorySchema.safeParse(bytes && parseJson(bytes));
  if (data) return data;
  const field = error.issues[0]?.path.join(".");
  const problem = field ? `has a value at ${field} that this release cannot read` : "is missing, or is not JSON";
  const remedy = `It was left as it is. Push an earlier commit to that ref, or start afresh with \`git push origin :${MEMORY_REF}\`.`;
  throw new Fault("memory-damaged", `${FILE} in ${MEMORY_REF} ${problem}.`, remedy);
}

/** Reads the memory through a run's own clone. */
export async function fetchMemory(repository: Pick<Repository, "fetch" | "readFile">): Promise<TeamMemory> {
  const tip = await repository.fetch(MEMORY_REF);
  return tip ? parseMemory(await repository.readFile(tip, FILE)) : emptyMemory();
}

/**
 * Applies `change` to the newest memory, and pushes the result if it differs. When someone else pushes first, `change`
 * runs again on theirs. Only code that acts for a writer may change anything.
 */
export async function updateMemory<Result>(
  { redact, ...access }: MemoryAccess,
  change: (memory: TeamMemory) => Result,
): Promise<Result> {
  // Whoever can read the repository can read the ref.
  const text = (memory: TeamMemory): string => JSON.stringify(mapStrings(memory, redact), null, 2);
  let result: Result | undefined;
  await updateSideRef({ ...access, ref: MEMORY_REF, workDir: tmpdir() }, "Update the memory", async (read) => {
    const memory = read ? parseMemory(await read(FILE)) : emptyMemory();
    const before = text(memory);
    result = change(memory);
    return text(memory) === before ? undefined : { [FILE]: Buffer.from(`${text(memory)}\n`) };
  });
  return result as Result;
}

export function readMemory(access: MemoryAccess): Promise<TeamMemory> {
  return updateMemory(access, (memory) => memory);
}
