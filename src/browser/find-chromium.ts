import { constants } from "node:fs";
import { access, readFile, realpath, stat } from "node:fs/promises";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { Fault } from "../core/fault.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = [
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

export const CHROMIUM_REMEDY =
  "Install Chromium (`apt-get install chromium`, or `npx playwright-core install chromium`), " +
  "or set ORCHESTRATE_BROWSER to its path.";

/** The setting, else a Chromium on the PATH, else Playwright's own. A setting that is wrong is never passed over. */
export async function findChromium(setting: string | undefined, path: string | undefined): Promise<string> {
  const folders = (path ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const onPath = (name: string): string[] => folders.map((folder) => join(folder, name));
  if (setting) {
    const [named] = await programsAmong(setting.includes("/") ? [resolve(setting)] : onPath(setting));
    if (named) return named;
    throw new Fault("browser-missing", `The browser ${setting} is not a program that can be run.`, CHROMIUM_REMEDY);
  }
  const { chromium } = await import("playwright");
  const found = await programsAmong([...NAMES.flatMap(onPath), chromium.executablePath(), ...MAC_APPS]);
  for (const program of found) if (!(await isSnap(program))) return program;
  if (found[0]) return found[0];
  throw new Fault("browser-missing", "Chromium was not found.", CHROMIUM_REMEDY);
}

async function programsAmong(candidates: string[]): Promise<string[]> {
  const runs = (path: string): Promise<boolean> =>
    access(path, constants.X_OK).then(
      async () => (await stat(path)).isFile(),
      () => false,
    );
  const verdicts = await Promise.all(candidates.map(runs));
  return candidates.filter((_, index) => verdicts[index]);
}

/** A snap cannot start in the sandbox, so it is the last choice. On Ubuntu a small script stands in front of it. */
async function isSnap(program: string): Promise<boolean> {
  if ((await realpath(program)).split("/").includes("snap")) return true;
  return (await stat(program)).size < 20_000 && (await readFile(program, "utf8")).includes("/snap/");
}
