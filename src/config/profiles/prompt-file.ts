import { posix } from "node:path";
import { isProblem } from "../parsing/document.ts";
import type { TextFile } from "../parsing/text-file.ts";
import { parseProfileFile } from "./profile-file.ts";

/** The path in a prompt that is only a `file://` address. */
export function promptReference(prompt: string): string | undefined {
  return /^file:\/\/(.*)$/i.exec(prompt.trim())?.[1]?.replaceAll("\\", "/");
}

/** Where a reference may lead, in order: from the profile's folder, its parent and the root. Never outside the root. */
export function promptCandidates(profilePath: string, reference: string): string[] {
  if (/^([/~]|[a-z]:)/i.test(reference) || reference.includes("\0")) return [];
  const folder = posix.dirname(profilePath);
  const paths = [folder, posix.dirname(folder), "."].map((base) => posix.join(base, reference));
  return [...new Set(paths)].filter((path) => !/^(\.\.|\.git)(\/|$)/.test(path));
}

/** The files that a profile's prompt may be in. */
export function promptFilesOf(file: TextFile): string[] {
  if (!/file:\\?\/\\?\//i.test(file.text)) return [];
  const profile = parseProfileFile(file);
  const prompt = isProblem(profile) ? undefined : (profile.value.prompt ?? profile.value.systemPrompt);
  const reference = typeof prompt === "string" ? promptReference(prompt) : undefined;
  return reference ? promptCandidates(file.path, reference) : [];
}
