// Installs whatever this checkout needs and the machine lacks. `--full` adds PostgreSQL, Python and Go, for the long test suite.
// It runs before the dependencies are there, so it uses Node's own modules only.
import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const env = process.env;
const wantsSandbox = process.platform === "linux" && env.ORCHESTRATE_SANDBOX !== "none";

const INSTALLERS = {
  "apt-get": ["install", "-y", "--no-install-recommends"],
  dnf: ["install", "-y"],
  pacman: ["-S", "--needed", "--noconfirm"],
  apk: ["add"],
};

const WITHOUT_SANDBOX = "For a repository that you trust, ORCHESTRATE_SANDBOX=none runs without a sandbox.";

class SetupError extends Error {}

/** Standard output is left to the command that follows this one. */
function say(text) {
  process.stderr.write(`setup: ${text}\n`);
}

function which(name) {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function ask(program, ...args) {
  return spawnSync(program, args, { encoding: "utf8", timeout: 60_000 });
}

function succeeds([program, ...args]) {
  return spawnSync(program, args, { cwd: root, stdio: ["inherit", 2, 2] }).status === 0;
}

function run(command) {
  if (!succeeds(command)) throw new SetupError(`\`${command.join(" ")}\` failed. Fix what it reports, and try again.`);
}

function readJson(path) {
  try {
    return JSON.parse(readFileSync(join(root, path), "utf8"));
  } catch {
    return undefined;
  }
}

/** npm notes what it installed in node_modules/.package-lock.json. Dates would not do: git resets them. */
function dependenciesAreCurrent() {
  const wanted = readJson("package-lock.json")?.packages;
  if (!wanted) throw new SetupError("package-lock.json is missing or is not JSON. Restore it from git.");
  const installed = readJson("node_modules/.package-lock.json")?.packages ?? {};
  return Object.entries(wanted).every(([path, { version, optional }]) => {
    if (path === "" || (optional && !installed[path])) return true;
    return installed[path]?.version === version && existsSync(join(root, path));
  });
}

/** A snap cannot start inside the sandbox. Ubuntu's `chromium-browser` is a short script that starts one. */
function isSnap(path) {
  const real = realpathSync(path);
  return /\/snap(\/|$)/.test(real) || (statSync(real).size < 20_000 && readFileSync(real, "utf8").includes("/snap/"));
}

/** Orchestrate prefers this build of Chromium, which is faster. */
const SHELL = "chromium-headless-shell";

function hasBrowser() {
  if (env.ORCHESTRATE_BROWSER) return true;
  const onPath = [SHELL, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"].map(which);
  if (onPath.some((path) => path && !isSnap(path))) return true;
  const own = readJson("node_modules/playwright-core/browsers.json")?.browsers.find(({ name }) => name === "chromium");
  const cache = process.platform === "darwin" ? "Library/Caches" : ".cache";
  const folder = env.PLAYWRIGHT_BROWSERS_PATH || join(env.XDG_CACHE_HOME || join(homedir(), cache), "ms-playwright");
  return existsSync(join(folder, `chromium-${own?.revision}`, "INSTALLATION_COMPLETE"));
}

function hasPostgres() {
  const versions = (parent) => (existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : []);
  return which("initdb") || versions("/usr/lib/postgresql").some((folder) => existsSync(join(folder, "bin/initdb")));
}

/** What is missing: a name for people, and the packages that hold it where they are not called `usual`. */
function missingParts(full) {
  const fonts = process.platform === "linux" ? (ask("fc-list", ":", "family").stdout ?? "") : undefined;
  const lacksFont = (pattern) => fonts !== undefined && !pattern.test(fonts);
  const lacksAny = (...programs) => wantsSandbox && !programs.every(which);
  const lacksSystem = (program) => wantsSandbox && !isExecutable(`/usr/bin/${program}`);
  const lacksTool = (...command) => full && !which("micromamba") && ask(...command).status !== 0;
  return [
    !which("git") && { name: "git", usual: "git" },
    !which("rg") && { name: "ripgrep", usual: "ripgrep" },
    !which("ssh-keygen") && {
      name: "ssh-keygen, for signing commits",
      "apt-get": "openssh-client",
      dnf: "openssh",
      pacman: "openssh",
      apk: "openssh-keygen",
    },
    lacksAny("bwrap") && { name: "bubblewrap", usual: "bubblewrap" },
    lacksAny("bash") && { name: "bash", usual: "bash" },
    lacksAny("nsenter", "setsid", "mount") && {
      name: "util-linux",
      usual: "util-linux",
      "apt-get": "util-linux mount",
    },
    !hasBrowser() && { name: "Chromium", usual: "chromium" },
    // Most pages fall back to Arial. In a wider face, such as DejaVu, they overflow where no visitor sees that.
    lacksFont(/^(Liberation Sans|Arimo|Arial)$/m) && {
      name: "fonts with Arial's widths",
      "apt-get": "fontconfig fonts-liberation",
      dnf: "fontconfig liberation-fonts",
      pacman: "fontconfig ttf-liberation",
      apk: "fontconfig font-liberation",
    },
    lacksFont(/Emoji/) && {
      name: "an emoji font",
      "apt-get": "fonts-noto-color-emoji",
      dnf: "google-noto-color-emoji-fonts",
      pacman: "noto-fonts-emoji",
      apk: "font-noto-emoji",
    },
    full && !hasPostgres() && { name: "PostgreSQL", usual: "postgresql", dnf: "postgresql-server" },
    full && !which("python3") && { name: "Python", usual: "python3" },
    // The sandbox does not show a version manager's folder, so these have to be the system's own.
    full &&
      lacksSystem("pytest") && { name: "pytest", usual: "python3-pytest", pacman: "python-pytest", apk: "py3-pytest" },
    full && lacksSystem("go") && { name: "Go", usual: "go", "apt-get": "golang-go", dnf: "golang" },
    full && lacksSystem("make") && { name: "make", usual: "make" },
    // With micromamba, Orchestrate supplies a Python that has these modules.
    lacksTool("/usr/bin/python3", "-c", "import ensurepip, pip") && {
      name: "pip",
      usual: "python3-pip",
      "apt-get": "python3-pip python3-venv",
      pacman: "python-pip",
      apk: "py3-pip",
    },
  ].filter(Boolean);
}

function installSystemPackages(parts) {
  const names = parts.map((part) => part.name).join(", ");
  const installer = Object.keys(INSTALLERS).find(which);
  if (!installer) throw new SetupError(`Install ${names} with this system's package manager, and try again.`);
  const command = (chosen) => [
    installer,
    ...INSTALLERS[installer],
    ...chosen.flatMap((part) => (part[installer] ?? part.usual).split(" ")),
  ];
  const elevate = process.getuid() === 0 ? [] : ["sudo", "doas"].filter(which).slice(0, 1);
  if (process.getuid() !== 0 && elevate.length === 0) {
    throw new SetupError(`Missing: ${names}. There is no sudo here, so run this as root: ${command(parts).join(" ")}`);
  }
  say(`Installing ${names} with ${installer}.`);
  if (elevate.length > 0) say(`That takes ${elevate[0]}, which is used for these system packages and nothing else.`);
  if (installer !== "apt-get") return run([...elevate, ...command(parts)]);

  // One unreachable source fails the update, and the install may work all the same.
  succeeds([...elevate, "apt-get", "update"]);
  const ownBrowser = parts.some((part) => part.name === "Chromium") && !aptHas("chromium");
  const packaged = parts.filter((part) => !ownBrowser || part.name !== "Chromium");
  if (packaged.some((part) => part.name === "Chromium") && aptHas(SHELL)) packaged.push({ usual: SHELL });
  if (packaged.length > 0) run([...elevate, "env", "DEBIAN_FRONTEND=noninteractive", ...command(packaged)]);
  if (ownBrowser) installOwnBrowser("--with-deps");
}

function aptHas(name) {
  return /^Version: (?!.*snap)/m.test(ask("apt-cache", "show", name).stdout ?? "");
}

function installOwnBrowser(...flags) {
  say("This system packages no Chromium that fits, so installing Playwright's own.");
  run([process.execPath, "node_modules/playwright/cli.js", "install", ...flags, "--no-shell", "chromium"]);
}

/** One test lints the Action's workflow. No distribution packages the linter, so it comes from conda-forge. */
function installActionlint() {
  const prefix = join(root, "node_modules/.tools");
  if (which("actionlint") || existsSync(join(prefix, "bin/actionlint")) || !which("micromamba")) return;
  say("Installing actionlint from conda-forge.");
  run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", "actionlint"]);
}

/** Only says what to do: a system's security settings are its owner's to change. */
function adviseOnSandbox() {
  if (env.ORCHESTRATE_SANDBOX === "none") return;
  if (!wantsSandbox) {
    return say(`The sandbox needs bubblewrap, which is for Linux: use the container image. ${WITHOUT_SANDBOX}`);
  }
  const trial = ask(
    "bwrap",
    "--unshare-all",
    "--unshare-user",
    "--disable-userns",
    "--bind",
    "/",
    "/",
    "--proc",
    "/proc",
    "true",
  );
  if (trial.status === 0) return;
  const said = trial.stderr?.trim() || trial.error?.message;
  say(`bubblewrap cannot make a sandbox here: ${said}`);
  if (said?.includes("Unknown option")) return say(`Install bubblewrap 0.8 or later. ${WITHOUT_SANDBOX}`);
  say("On Ubuntu, run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0");
  say(
    "In Docker, add: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined",
  );
  say(WITHOUT_SANDBOX);
}

function main(args) {
  const unknown = args.find((arg) => arg !== "--full");
  if (unknown !== undefined) throw new SetupError(`Unknown option ${unknown}. Usage: node scripts/setup.mjs [--full]`);
  if (process.platform === "win32") throw new SetupError("Orchestrate does not run on Windows itself. Use WSL 2.");
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    throw new SetupError(`This is Node ${process.versions.node}. Install Node 20.19 or later.`);
  }
  if (!dependenciesAreCurrent()) {
    say("Installing the npm dependencies.");
    run(["npm", "ci", "--include=dev", "--no-audit", "--no-fund"]);
  }
  if (process.platform === "darwin" && !hasBrowser()) installOwnBrowser();
  const parts = missingParts(args.includes("--full"));
  if (parts.length > 0) installSystemPackages(parts);
  if (args.includes("--full")) installActionlint();
  adviseOnSandbox();
}

try {
  main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  say(error.message);
  process.exitCode = 1;
}
