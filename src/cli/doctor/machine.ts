import { constants, existsSync } from "node:fs";
import { access, mkdtemp, stat, statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import semver from "semver";
import { findChromium, launch } from "../../browser/launch.ts";
import type { Operator } from "../../config/operator/operator.ts";
import { sandboxPolicy } from "../../config/operator/policy.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { createRedactor } from "../../core/redact.ts";
import { checkSandbox, openSandbox } from "../../sandbox/open.ts";
import { findProgram, removeFolder, runProgram } from "../../sandbox/programs.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { failed, ok, type Result, warning } from "./check.ts";

const OLDEST_GIT = "2.38.0";
/** A checkout with its dependencies, its base and their scratch copies. */
const ENOUGH_GB = 5;
const INSTALL_FONTS = "Install fonts-liberation.";

export async function checkGit({ PATH }: Environment): Promise<Result> {
  const fix = "Install git 2.38 or later, and put it on the PATH.";
  const git = findProgram("git", PATH);
  if (!git) return failed("git is not on the PATH.", fix);
  const version = semver.coerce(await runProgram([git, "--version"], { PATH }));
  if (!version) return failed(`${git} does not say which version it is.`, fix);
  return semver.lt(version, OLDEST_GIT) ? failed(`git ${version} is too old.`, fix) : ok(`${version}`);
}

export async function checkDataFolder({ dataDir }: Operator): Promise<Result> {
  let nearest = dataDir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const writable = await access(nearest, constants.W_OK | constants.X_OK).then(
    async () => (await stat(nearest)).isDirectory(),
    () => false,
  );
  if (!writable) {
    return failed(`${dataDir} cannot be written.`, "Set ORCHESTRATE_DATA_DIR to a folder that this user can write to.");
  }
  const { bavail, bsize } = await statfs(nearest);
  const freeGb = (bavail * bsize) / 2 ** 30;
  const detail = `${dataDir}, ${freeGb.toFixed(1)} GB free`;
  return freeGb >= ENOUGH_GB ? ok(detail) : warning(detail, `Make room: a run can need ${ENOUGH_GB} GB.`);
}

export async function trySandbox(operator: Operator): Promise<Result> {
  await checkSandbox(sandboxPolicy(operator, "", false));
  if (operator.sandbox.mode !== "none") return ok("bubblewrap ran a command");
  return warning(
    "There is none, so a repository's code can read every key that Orchestrate has.",
    "Unset ORCHESTRATE_SANDBOX, unless you trust every repository.",
  );
}

export async function checkTools({ tools, hostEnv }: Operator): Promise<Result> {
  if (!tools.micromamba) {
    return warning(
      "Without micromamba, a repository gets only the languages and databases that this host has.",
      "Put micromamba on the PATH, or name it in ORCHESTRATE_MICROMAMBA.",
    );
  }
  const version = await runProgram([tools.micromamba, "--version"], { PATH: hostEnv.PATH });
  return ok(`micromamba ${version.trim()} supplies them, in ${tools.dir}`);
}

/** Starts the browser in a sandbox, as a run does, unless no sandbox can be made. */
export async function tryBrowser(operator: Operator, sandboxed: boolean): Promise<Result> {
  const executable = await findChromium(operator.browser, operator.hostEnv.PATH);
  if (!sandboxed) return drawPage(executable, operator, undefined);
  const dir = await mkdtemp(join(tmpdir(), "orchestrate-doctor-"));
  try {
    const sandbox = await openSandbox({
      policy: sandboxPolicy(operator, "", false),
      stateDir: join(dir, "state"),
      cacheDir: join(dir, "cache"),
      redact: createRedactor(operator.secrets),
    });
    return await drawPage(executable, operator, sandbox).finally(() => sandbox.close());
  } finally {
    await removeFolder(dir);
  }
}

async function drawPage(executable: string, { hostEnv }: Operator, sandbox: Sandbox | undefined): Promise<Result> {
  const { chromium } = await launch(executable, hostEnv, sandbox);
  try {
    const page = await chromium.newPage();
    page.setDefaultTimeout(120_000);
    const widthIn = async (family: string): Promise<number | undefined> => {
      await page.setContent(`<span style="font: 40px ${family}">Orchestrate</span>`);
      return (await page.locator("span").boundingBox())?.width;
    };
    const [arial, fallback] = [await widthIn("Arial, monospace"), await widthIn("monospace")];
    if (!arial) throw new Fault("no-fonts", "The browser draws no text.", INSTALL_FONTS);
    await page.screenshot();
    const drawn = `Chromium ${chromium.version()} drew a page${sandbox ? " in the sandbox" : ""}`;
    if (arial !== fallback) return ok(drawn);
    return warning(
      `${drawn}, but has no font with Arial's widths, so it will find faults that visitors do not see.`,
      INSTALL_FONTS,
    );
  } finally {
    await chromium.close();
  }
}
