// Started by run.ts in a network namespace that has only loopback: conversations.ts REPEATS [PEER_FOLDER]
import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { projectPath } from "../../test/support/server-process.ts";
import type { Job } from "./contenders/main.mjs";
import { startEndpoint } from "./endpoint.ts";
import { judge, medians, printTable, pssMib, sum, whole, withDescendants } from "./figures.ts";
import { isDone, turnsOf } from "./tool-task.ts";

const AT_ONCE = 8;
const SIX_TOOLS = ["Read", "Write", "Edit", "Grep", "Glob", "Bash"];

type Contender = Pick<Job, "module" | "sandboxEach" | "unconfined" | "peerDir" | "tools"> & { name: string };
type Figures = { ms: number; mib: number; kb: number };

/** One pass in a fresh process. With `weigh`, all conversations wait before their last reply while memory is read. */
async function pass(contender: Contender, weigh: boolean): Promise<Figures> {
  const dir = await mkdtemp(join(tmpdir(), "orchestrate-bench-"));
  const folders = Array.from({ length: AT_ONCE }, (_, index) => join(dir, `tasks-${index}`));
  const filter = (path: string): boolean => basename(path) !== "node_modules";
  await Promise.all(folders.map((folder) => cp(projectPath("examples/tasks"), folder, { recursive: true, filter })));
  await mkdir(join(dir, "work"));

  let mib = 0;
  const waiting: (() => void)[] = [];
  const allArrived = (): Promise<void> =>
    new Promise((resolve) => {
      if (waiting.push(resolve) < AT_ONCE) return;
      mib = sum(withDescendants(running.child.pid).map(pssMib));
      for (const release of waiting) release();
    });
  const scripts = folders.map((folder) => turnsOf(contender.peerDir ? "peer" : "ours", folder));
  const endpoint = await startEndpoint(scripts, weigh ? allArrived : undefined);
  const job: Job = {
    ...contender,
    prompt: "Add a route that counts the tasks, and describe it.",
    workDir: join(dir, "work"),
    conversations: folders.map((folder, index) => ({ folder, baseUrl: `${endpoint.url}/${index}` })),
  };
  const running = promisify(execFile)(
    process.execPath,
    [projectPath("bench/speed/contenders/main.mjs"), JSON.stringify(job)],
    { env: { PATH: process.env.PATH, HOME: job.workDir, ANTHROPIC_API_KEY: "dummy-key" }, timeout: 300_000 },
  );
  try {
    const { stdout } = await running;
    if (endpoint.failures.length > 0 || !folders.every(isDone)) {
      throw new Error(`${contender.name} did not do the task.\n${endpoint.failures.join("\n")}`);
    }
    return { ms: Number(stdout), mib, kb: endpoint.bytes / AT_ONCE / 1000 };
  } finally {
    endpoint.close();
    await removeFolder(dir);
  }
}

async function peers(peerDir: string): Promise<Contender[]> {
  const manifest = join(peerDir, "node_modules/@anthropic-ai/claude-agent-sdk/package.json");
  const name = `Claude Agent SDK ${JSON.parse(await readFile(manifest, "utf8")).version}`;
  return [
    { name: `${name}, six tools`, module: "peer.mjs", peerDir, tools: SIX_TOOLS },
    { name: `${name}, its default tools`, module: "peer.mjs", peerDir },
  ];
}

const [repeats, peerDir] = process.argv.slice(2);
const contenders: Contender[] = [
  { name: "Orchestrate, one sandbox for all", module: "orchestrate.mjs" },
  { name: "Orchestrate, a sandbox each", module: "orchestrate.mjs", sandboxEach: true },
  { name: "Orchestrate, no sandbox", module: "orchestrate.mjs", unconfined: true },
  ...(peerDir ? await peers(peerDir) : []),
];
// They take turns, so that a slow spell of the machine falls on all alike.
const samples: Figures[][] = contenders.map(() => []);
for (let round = 0; round < Number(repeats); round++) {
  for (const [index, contender] of contenders.entries()) {
    samples[index].push({ ...(await pass(contender, false)), mib: (await pass(contender, true)).mib });
  }
}

const figures = samples.map(medians);
printTable([
  [`${AT_ONCE} conversations of 12 tool turns`, "Wall time", "Memory", "Requests a task"],
  ...figures.map(({ ms, mib, kb }, index) => [
    contenders[index].name,
    `${whole(ms)} ms`,
    `${whole(mib)} MiB`,
    `${whole(kb)} KB`,
  ]),
]);
const [shared, each, , peer] = figures;
for (const [how, ours] of peer ? Object.entries({ "In one sandbox": shared, "In a sandbox each": each }) : []) {
  judge(`${how}, ${(peer.ms / ours.ms).toFixed(2)} times as fast as the peer`, "at least 3", peer.ms >= 3 * ours.ms);
  judge(`${how}, ${(ours.mib / peer.mib).toFixed(2)} of its memory`, "at most a third", 3 * ours.mib <= peer.mib);
}
if (peer) judge(`${(each.kb / peer.kb).toFixed(2)} of its request bytes`, "at most 0.6", each.kb <= 0.6 * peer.kb);
