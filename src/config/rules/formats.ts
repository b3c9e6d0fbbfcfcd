/** When a rule reaches an agent: from the start, on touching a matching file, on request, or only when a person names it. */
export type When = "always" | "paths" | "asked" | "manual";

export interface Scope {
  when: When;
  /** Globs from the folder that the file governs. */
  globs?: string[];
  /** Set when it is only for agents that review, or only for the others. */
  audience?: "reviewers" | "builders";
}

/** One tool's way of writing rules down. */
export interface Format {
  /** Matches the path from the folder that the file governs. */
  path: RegExp;
  /** It counts only at the repository's root. */
  rootOnly?: boolean;
  /** Reads the front matter. A format without this has none, and always applies. */
  scope?(keys: Record<string, unknown>): Scope;
  audience?: Scope["audience"];
  /** Finds references to other files, whose first group is the path. */
  imports?: { pattern: RegExp; fromRoot?: boolean };
}

const AT_IMPORT = { pattern: /(?<=^|[\s(*[])@((?:\\ |[^\s`)*\]#])+)/g };

/** A list, or one text with commas between. A comma inside braces belongs to its glob. */
function globsIn(value: unknown): string[] {
  const texts = [value].flat().filter((one) => typeof one === "string");
  return texts
    .flatMap((text) => text.replace(/^\[(?=.*[*/])(.*)\]$/s, "$1").split(/\n|,(?![^{]*\})/))
    .map((glob) =>
      glob
        .trim()
        .replace(/^- +/, "")
        .replace(/^(["'])(.*)\1$|^["']|["']$/g, "$2")
        .replace(/^(!?)\.?\//, "$1")
        .replace(/, +/g, ",")
        // As in `src/**.ts`, which is meant for every depth.
        .replace(/\*\*(?=[^/*])/g, "**/*"),
    )
    .filter(Boolean)
    .map((glob) => (glob.endsWith("/") ? `${glob}**` : glob));
}

/** For Cursor and Kiro, `*.ts` means such a file in any folder. */
const atAnyDepth = (globs: string[]): string[] => globs.map((glob) => glob.replace(/^(!?)(?=[^/]+$)/, "$1**/"));

function byGlobs(globs: string[], otherwise: When): Scope {
  const isEverything = globs.some((glob) => /^\*\*(?:\/\*)?$/.test(glob));
  if (isEverything && !globs.some((glob) => glob.startsWith("!"))) return { when: "always" };
  return globs.length > 0 ? { when: "paths", globs } : { when: otherwise };
}

/** The first row that matches a file decides. */
export const FORMATS: readonly Format[] = [
  { path: /\.claude\/CLAUDE\.md/, imports: AT_IMPORT },
  { path: /\.claude\/rules\/.+\.md/, imports: AT_IMPORT, scope: ({ paths }) => byGlobs(globsIn(paths), "always") },
  { path: /\.github\/copilot-instructions\.md/, rootOnly: true },
  {
    path: /\.github\/instructions\/.+\.instructions\.md/,
    rootOnly: true,
    scope: ({ applyTo, description, excludeAgent }) => ({
      ...byGlobs(globsIn(applyTo), description ? "asked" : "always"),
      ...(excludeAgent !== undefined && { audience: /review/.test(String(excludeAgent)) ? "builders" : "reviewers" }),
    }),
  },
  {
    path: /\.cursor\/rules\/.+\.mdc?/,
    imports: { ...AT_IMPORT, fromRoot: true },
    scope: ({ alwaysApply, globs, description }) =>
      String(alwaysApply) === "true"
        ? { when: "always" }
        : byGlobs(atAnyDepth(globsIn(globs)), description ? "asked" : "manual"),
  },
  { path: /\.cursorrules/ },
  { path: /\.cursor\/BUGBOT\.md/, audience: "reviewers" },
  {
    path: /\.kiro\/steering\/.+\.md/,
    imports: { pattern: /#\[\[file:([^\]]+)\]\]/g, fromRoot: true },
    scope({ inclusion, fileMatchPattern }) {
      if (inclusion === "fileMatch") return byGlobs(atAnyDepth(globsIn(fileMatchPattern)), "manual");
      return { when: inclusion === "auto" ? "asked" : inclusion === "manual" ? "manual" : "always" };
    },
  },
  { path: /\.(?:github|claude)\/REVIEW\.md/, audience: "reviewers" },
  { path: /REVIEW\.md/, audience: "reviewers" },
  { path: /(?:AGENTS|CLAUDE)\.md/, imports: AT_IMPORT },
];

const TOOL_FOLDER = "(?:^|/)\\.(?:agents|claude|github|cursor|kiro|devin)";

/** An Agent Skill's own file, in any tool's folder. */
export const SKILL_FILE = new RegExp(`${TOOL_FOLDER}/skills/[^/]+/SKILL\\.md$`);

/** A folder of rules or skills. If git lists it as a file, it is a symlink. */
export const RULE_FOLDER = new RegExp(`${TOOL_FOLDER}(?:/(?:rules|skills|steering|instructions)(?:/[^/.]+)?)?$`);
