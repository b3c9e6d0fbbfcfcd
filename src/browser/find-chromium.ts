import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { Fault } from "../core/fault.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chromium-headless-shell"];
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
    const named = await firstProgram(setting.includes("/") ? [resolve(setting)] : onPath(setting));
    if (named) return named;
    throw new Fault("browser-missing", `The browser ${setting} is not a program that can be run.`, CHROMIUM_REMEDY);
  }
  const { chromium } = await import("playwright-core");
  const found = await firstProgram([...NAMES.flatMap(onPath), chromium.executablePath(), ...MAC_APPS]);
  if (found) return found;
  throw new Fault("browser-missing", "Chromium was not found.", CHROMIUM_REMEDY);
}

async function firstProgram(candidates: string[]): Promise<string | undefined> {
  for (const candidate of candidates) {
    const runs = await access(candidate, constants.X_OK).then(
      async () => (await stat(candidate)).isFile(),
      () => false,
    );
    if (runs) return candidate;
  }
  return undefined;
}
