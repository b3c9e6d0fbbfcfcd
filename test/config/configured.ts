import type { Config } from "../../src/config/config.ts";
import { freezeConfig } from "../../src/config/freeze.ts";
import { loadConfig } from "../../src/config/load.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { formatProblem } from "../../src/config/parsing/problem.ts";
import type { FileSource } from "../../src/core/file-source.ts";

export type Files = Record<string, string | Buffer>;

export function memorySource(files: Files): FileSource {
  return {
    list: async () => Object.keys(files),
    read: async (path) => (Object.hasOwn(files, path) ? Buffer.from(files[path]) : undefined),
  };
}

/** The configuration of a repository with these files, under an operator with these variables. */
export async function configured(files: Files, env: Record<string, string> = {}): Promise<Config> {
  const operator = await readOperator(env);
  return loadConfig(await freezeConfig(memorySource(files), operator), operator);
}

export const errorsOf = (config: Config) => config.errors.map(formatProblem);
export const warningsOf = (config: Config) => config.warnings.map(formatProblem);
