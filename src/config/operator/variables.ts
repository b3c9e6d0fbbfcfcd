import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { quote } from "../parsing/problem.ts";

export function badSetting(message: string, remedy: string): Fault {
  return new Fault("operator-setting", message, remedy, { reach: "run" });
}

/** Compose files and Kubernetes pass an empty value for one that is not set. */
export function textVariable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function listVariable(env: Environment, name: string, separator: RegExp): string[] {
  return (env[name] ?? "").split(separator).flatMap((item) => item.trim() || []);
}

export function numberVariable(env: Environment, name: string, fallback: number, max = 1e9): number {
  const text = textVariable(env, name);
  if (text === undefined) return fallback;
  const value = Number(/^\$?(\d+\.?\d*|\.\d+)$/.exec(text)?.[1]);
  if (value > 0 && value <= max) return value;
  const bounds = value > max ? `of at most ${max}` : "above zero";
  throw badSetting(`${name} is ${quote(text)}.`, `Set it to a number ${bounds}, such as ${fallback}.`);
}
