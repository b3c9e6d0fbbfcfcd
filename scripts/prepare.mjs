// npm runs this before it packs, for an install from a git URL, and after an install in a checkout.
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

const COMPILER = "node_modules/.bin/tsc";

function build() {
  // Whoever runs `npm ci` builds in a step of their own, and may have left the compiler out.
  if (process.env.npm_command === "ci") return 0;
  if (!existsSync(COMPILER)) {
    if (existsSync("dist/cli/main.js")) return 0;
    // npm hands `--global` on to the install that is meant to fill its temporary clone, which so stays empty.
    const cure = process.env.npm_config_global
      ? 'For a global install from git, run: npm install -g "./$(npm pack -s GIT_URL)"'
      : "Run `npm ci` first.";
    console.error(`Orchestrate cannot be built without its development dependencies. ${cure}`);
    return 1;
  }
  // What an older build left must not be packed.
  rmSync("dist", { recursive: true, force: true });
  // Standard output belongs to `npm pack --json`.
  return spawnSync(COMPILER, { stdio: ["ignore", 2, 2] }).status ?? 1;
}

process.exitCode = build();
