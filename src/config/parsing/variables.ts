import type { Environment } from "../../core/environment.ts";

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export function variablesIn(text: string): string[] {
  return Array.from(text.matchAll(VARIABLE), ([, name = ""]) => name);
}

/** Fills in `${NAME}` and `${NAME:-default}`. A variable with no value stays as written, and is listed in `missing`. */
export function expandVariables(text: string, values: Environment): { text: string; missing: string[] } {
  const missing: string[] = [];
  const expanded = text.replace(VARIABLE, (written: string, name: string, fallback: string | undefined) => {
    const value = (Object.hasOwn(values, name) && values[name]) || fallback;
    if (value === undefined) missing.push(name);
    return value ?? written;
  });
  return { text: expanded, missing };
}
