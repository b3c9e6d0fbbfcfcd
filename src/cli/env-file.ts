import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import { Fault, messageOf } from "../core/fault.ts";

/** The variables of a `.env` file, if there is one, under those that are really set. */
export function withEnvFile(env: NodeJS.ProcessEnv, path: string): NodeJS.ProcessEnv {
  try {
    // Python's tools often make a folder of this name.
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false) return env;
    return { ...parseEnv(new TextDecoder().decode(readFileSync(path))), ...env };
  } catch (error) {
    throw new Fault("env-file", `${path} cannot be read: ${messageOf(error)}`, "Let this user read it, or remove it.");
  }
}
