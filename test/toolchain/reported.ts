import { mkdir, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { runWithReport } from "../../src/toolchain/tests/run.ts";
import { patiently, temporaryTree } from "../support/sandbox.ts";

/** To try other versions: a node_modules folder with the runners, and folders whose `bin` holds Node, Python or Go. */
const MODULES = resolve(process.env.RUNNER_MODULES ?? "node_modules");
const TOOLCHAINS = process.env.RUNNER_TOOLCHAINS?.split(":") ?? [];

/** Runs a test command in a real sandbox, in which this project's own Jest, Vitest, Mocha and Playwright are installed. */
export async function reported(files, command, { directory = ".", env = {}, before = "", ...options } = {}) {
  const path = "/usr/bin:/bin";
  // Nothing is fetched, and Node spends most of its start on reading certificates.
  const offline = { NODE_EXTRA_CA_CERTS: "" };
  const policy = { toolchains: [...TOOLCHAINS, MODULES], hostEnv: { ...process.env, PATH: path }, env: offline };
  const box = await temporaryTree({ ".git/HEAD": "", "package.json": "{}", ...files }, { policy });
  try {
    await mkdir(join(box.dir, "node_modules"), { recursive: true });
    for (const name of [".bin", "vitest", "playwright", "jest", "mocha"]) {
      await symlink(join(MODULES, name), join(box.dir, "node_modules", name));
    }

    const execute = (line, added) =>
      box.tree.run(line, patiently({ cwd: directory, env: { GOFLAGS: "-buildvcs=false", ...env, ...added } }));
    if (before) await execute(before, {});
    const { result, report } = await runWithReport(box.tree, execute, {
      command,
      directory,
      ...patiently(),
      ...options,
    });
    const tests = report?.tests.map(({ file, name, status }) => `${status} ${file}: ${name}`).sort();
    const unrun = (file) =>
      [...(report?.coverage?.get(file) ?? [])]
        .flatMap(([line, hits]) => (hits === 0 ? line : []))
        .sort((a, b) => a - b);
    return { result, report, tests, unrun, unloaded: report?.loadFailures.map(({ file }) => file) };
  } finally {
    await box.close();
  }
}

export const scripts = (entries, rest = {}) => JSON.stringify({ scripts: entries, ...rest });

/** Lines 4 and 9 run only for a negative number and in `unused`. */
export const SIGN = `// The sign of a number.
function sign(n) {
  if (n < 0) {
    return -1;
  }
  return 1;
}
function unused() {
  return 0;
}
`;
