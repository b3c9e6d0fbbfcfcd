import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { projectPath } from "../../test/support/server-process.ts";
import { effort } from "./effort.ts";
import { feature } from "./feature.ts";
import { growth } from "./growth.ts";
import { helpTime } from "./help-time.ts";
import { besideRelease, largeRepository } from "./side-by-side.ts";
import { warmStart } from "./warm-start.ts";

const PEER = "@anthropic-ai/claude-agent-sdk";

interface Options {
  part?: string[];
  repeat: number;
  peer?: string | true;
  timeline?: boolean;
}

function conversations({ repeat, peer }: Options): void {
  const dir = mkdtempSync(join(tmpdir(), "orchestrate-peer-"));
  try {
    if (peer) {
      writeFileSync(join(dir, "package.json"), "{}");
      const wanted = `${PEER}@${peer === true ? "latest" : peer}`;
      execFileSync("npm", ["install", "--silent", "--ignore-scripts", wanted], { cwd: dir, stdio: "inherit" });
    }
    const loopbackOnly = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];
    const script = [...process.execArgv, projectPath("bench/speed/conversations.ts"), String(repeat)];
    const args = [...loopbackOnly, process.execPath, ...script, ...(peer ? [dir] : [])];
    if (spawnSync("bwrap", args, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  } finally {
    rmSync(dir, { recursive: true });
  }
}

const PARTS: Record<string, (options: Options) => unknown> = {
  release: ({ repeat }) => besideRelease(repeat),
  large: ({ repeat }) => largeRepository(repeat),
  conversations,
  feature: ({ repeat, timeline = false }) => feature(repeat, timeline),
  effort,
  "warm-start": ({ repeat }) => warmStart(repeat),
  growth: ({ repeat }) => growth(repeat),
  help: helpTime,
};

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1.");
}

const options = new Command("npm run bench --")
  .addOption(new Option("--part <names...>", "only these").choices(Object.keys(PARTS)))
  .option("--repeat <times>", "how many samples each median has", count, 3)
  .option("--peer [version]", `also run the conversations through ${PEER}, installed in a temporary folder`)
  .option("--timeline", "list the feature run's longest chain, what ran in its gaps, and its model calls")
  .parse()
  .opts<Options>();

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
console.log(`Medians of ${options.repeat}. The model is scripted, so these figures measure Orchestrate alone.`);
for (const name of options.part ?? Object.keys(PARTS)) {
  console.log(`\n${name}`);
  await PARTS[name](options);
}
