import { execFile } from "node:child_process";
import { packagePath } from "../../src/config/package-root.ts";

export interface Ended {
  status: number;
  stdout: string;
  stderr: string;
}

/** Runs the real command line from its source, with no variables but PATH and the given ones. */
export function orchestrate(args: string[], cwd: string, env: Record<string, string> = {}): Promise<Ended> {
  const node = ["--import", packagePath("scripts/typescript.mjs"), packagePath("src/cli/main.ts")];
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...node, ...args],
      { cwd, env: { PATH: process.env.PATH, ...env } },
      (error, stdout, stderr) => resolve({ status: error ? Number(error.code) : 0, stdout, stderr }),
    );
  });
}
