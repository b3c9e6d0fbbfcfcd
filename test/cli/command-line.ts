import { execFile } from "node:child_process";
import { CLI_ENTRY } from "../support/server-process.ts";

export interface Ended {
  status: number;
  stdout: string;
  stderr: string;
}

/** Runs the real command line, with no variables but PATH and the given ones. */
export function orchestrate(args: string[], cwd: string, env: Record<string, string> = {}): Promise<Ended> {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...CLI_ENTRY, ...args],
      { cwd, env: { PATH: process.env.PATH, ...env } },
      (error, stdout, stderr) => resolve({ status: error ? Number(error.code) : 0, stdout, stderr }),
    );
  });
}
