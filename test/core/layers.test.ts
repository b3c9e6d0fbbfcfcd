import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";

const SCRIPT = fileURLToPath(new URL("../../scripts/check-layers.mjs", import.meta.url));

function check(files: Record<string, string>) {
  const dir = tempDir();
  try {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, "src", path)), { recursive: true });
      writeFileSync(join(dir, "src", path), text);
    }
    const { status, stdout } = spawnSync(process.execPath, [SCRIPT], { cwd: dir, encoding: "utf8" });
    return { status, lines: stdout.trim().split("\n").sort() };
  } finally {
    rmSync(dir, { recursive: true });
  }
}

test("imports of packages, within a layer and from later layers pass", () => {
  const imports = ["zod", "./b.ts", "../c.ts", "../../core/d.ts"].map((name) => `import "${name}";`);
  expect(check({ "pipeline/stages/a.ts": imports.join("\n") })).toEqual({ status: 0, lines: ["Layers hold."] });
});

test("each way of reaching a layer that is out of bounds is named, and so is a file outside the layers", () => {
  const { status, lines } = check({
    "agent/apart.ts": 'import { a } from "../store/a.ts";',
    "core/again.ts": 'export * from "../model/a.ts";',
    "core/lazy.ts": 'const a = await import(\n  "../cli/a.ts");',
    "core/outside.ts": 'import "../../test/a.ts";',
    "core/typed.ts": "import type {\n  A,\n} from '../app/a.ts';",
    "pipeline/stages/apart.ts": 'import { a } from "../../github/a.ts";',
    "stray/a.ts": "",
  });
  expect(status).toBe(1);
  expect(lines).toEqual([
    "src/agent/apart.ts imports ../store/a.ts, but agent may not depend on store",
    "src/core/again.ts imports ../model/a.ts, but core may not depend on model",
    "src/core/lazy.ts imports ../cli/a.ts, but core may not depend on cli",
    "src/core/outside.ts imports ../../test/a.ts, but core may not depend on ..",
    "src/core/typed.ts imports ../app/a.ts, but core may not depend on app",
    "src/pipeline/stages/apart.ts imports ../../github/a.ts, but pipeline may not depend on github",
    expect.stringContaining("src/stray/a.ts is outside the layers"),
  ]);
});
