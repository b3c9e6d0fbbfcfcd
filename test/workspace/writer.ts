import { expect } from "@jest/globals";
import { patiently } from "../support/sandbox.ts";

/** Runs a script that must succeed, and gives its trimmed output. */
export async function sh(tree, script: string): Promise<string> {
  const result = await tree.run(`set -e\n${script}`, patiently());
  expect(result.ok ? "" : result.output || result.ending).toBe("");
  return result.output.trim();
}

/** What a writer that runs this script has changed. */
export async function write(workspace, script: string) {
  const before = await workspace.snapshot();
  await sh(workspace.tree, script);
  return workspace.changesSince(before);
}

export async function commit(workspace, script: string, message = "Change things"): Promise<string> {
  return workspace.commit(await write(workspace, script), message);
}

export const paths = (files) => files.map((file) => file.path);
