import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { DESKTOP, VIEWPORT_HEIGHT } from "../../browser/browser.ts";
import { folderSource } from "../../config/folder-source.ts";
import { readOperator } from "../../config/operator/read.ts";
import { readText } from "../../config/parsing/text-file.ts";
import { Fault } from "../../core/fault.ts";
import { count } from "../../report/format.ts";
import { browserStepsOf, playwrightSpec, SPEC_HEADER } from "../../report/playwright.ts";
import { readMemory } from "../../workspace/memory-ref.ts";
import { openMemory } from "../local/memory.ts";
import { loadWorkingConfig } from "../working-config.ts";
import { FETCH_HINT } from "./memory.ts";

const FILE = "standing-checks.spec.mjs";

export async function exportFlows(options: { out: string }, env: NodeJS.ProcessEnv): Promise<number> {
  const { checks } = await readMemory(await openMemory(env));
  const probes = checks.filter((check) => !browserStepsOf(check));
  if (probes.length === checks.length) {
    throw new Fault("no-flows", "There is no standing check that uses only a browser.", FETCH_HINT);
  }
  const { root, config } = await loadWorkingConfig(process.cwd(), await readOperator(env));
  const { login, directory } = config.settings.app;
  const manifest = (await readText(folderSource(root), join(directory, "package.json"))) ?? "";
  const hasOnlyLibrary = /"playwright"\s*:/.test(manifest) && !manifest.includes('"@playwright/test"');
  const runner = hasOnlyLibrary ? "playwright/test" : "@playwright/test";
  const [folder, path] = [resolve(options.out), join(options.out, FILE)];
  if ((await readText(folderSource(folder), FILE))?.startsWith(SPEC_HEADER) === false) {
    throw new Fault("file-exists", `${path} is not an earlier export.`, "Move it, or give another folder with --out.");
  }
  await mkdir(folder, { recursive: true });
  const viewport = { width: DESKTOP.width, height: VIEWPORT_HEIGHT };
  await writeFile(path, playwrightSpec(checks, { runner, login, viewport }));
  const lines = [
    `Wrote ${count(checks.length - probes.length, "test")} to ${path}.`,
    ...(probes.length > 0 ? [`Left out, since they run commands: ${probes.map(({ id }) => id).join(", ")}.`] : []),
    `Run them with: APP_URL=<the app's address> npx playwright test ${path}`,
  ];
  process.stdout.write(`${lines.join("\n")}\n`);
  return 0;
}
