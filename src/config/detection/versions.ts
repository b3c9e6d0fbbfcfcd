import intersects from "semver/ranges/intersects.js";
import validRange from "semver/ranges/valid.js";
import { TOOLCHAINS } from "../../toolchain/table.ts";
import type { Folder, Tool, ToolRanges } from "../../toolchain/toolchain.ts";
import type { Stated } from "./stated.ts";

const NODE_LTS: Readonly<Record<string, string>> = {
  gallium: "16",
  hydrogen: "18",
  iron: "20",
  jod: "22",
  krypton: "24",
  "*": ">=22",
};

/** A version as files and CI write it (`v22`, `python-3.12.1`, `lts/iron`) as a semver range, if it is one. */
export function toRange(written: string | undefined): string | undefined {
  const [line = ""] = (written ?? "").replace(/#.*/g, "").trim().split("\n");
  const range =
    NODE_LTS[/^lts\/(.+)/i.exec(line)?.[1]?.toLowerCase() ?? ""] ?? line.trim().replace(/^(v|[a-z]+-)(?=\d)/, "");
  return range && validRange(range) ? range : undefined;
}

/** The version in the nearest file that pins the tool. */
async function pinned(
  { name, aliases = [], versionFiles = [] }: Tool,
  folders: readonly Folder[],
): Promise<string | undefined> {
  const line = new RegExp(`^(?:${[name, ...aliases].join("|")})(?:\\s*=[^"'\\n]*["']|[ \\t]+)([^"'\\s]+)`, "m");
  for (const folder of folders) {
    const own = await Promise.all(versionFiles.map(folder.read));
    const shared = await Promise.all([".tool-versions", "mise.toml", ".mise.toml"].map(folder.read));
    const range = [...own, ...shared.map((text) => line.exec(text ?? "")?.[1])].map(toRange).find(Boolean);
    if (range) return range;
  }
  return undefined;
}

/**
 * The versions of each language's tools. A file that pins one comes first, then the versions that CI sets up as far as
 * the manifest allows them, then the manifest's range.
 */
export async function toolRanges(needed: ToolRanges, folders: readonly Folder[], stated: Stated): Promise<ToolRanges> {
  const ranges: ToolRanges = {};
  for (const tool of TOOLCHAINS.flatMap(({ tools = [] }) => tools)) {
    const allowed = Object.hasOwn(needed, tool.name) ? (toRange(needed[tool.name]) ?? "*") : undefined;
    const inCi = (stated.versions.get(tool.name) ?? []).flatMap((text) => toRange(text) ?? []);
    const fitting = [...new Set(inCi)].filter((range) => allowed && intersects(range, allowed));
    const range = (await pinned(tool, folders)) ?? (fitting.join(" || ") || allowed);
    if (range) ranges[tool.name] = range;
  }
  return ranges;
}
