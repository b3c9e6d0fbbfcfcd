import { posix } from "node:path";
import type { FileSource } from "../../core/file-source.ts";
import { literalGlob, matchesGlobs } from "../../core/glob.ts";
import { isRecord } from "../../core/json.ts";
import { singleSpaced } from "../../core/single-spaced.ts";
import type { Problem } from "../config.ts";
import { isProblem } from "../parsing/document.ts";
import { readAll, type TextFile } from "../parsing/text-file.ts";
import { hasFrontMatter, parseFrontMatter } from "../profiles/front-matter.ts";
import { FORMATS, type Format, RULE_FOLDER, type Scope, SKILL_FILE, type When } from "./formats.ts";

export const LONGEST_RULE = 32_000;
/** The rules that always apply are part of every request. Those beyond this are offered like skills. */
const ALWAYS_CHARACTERS = 120_000;
const MOST_FILES = 500;
const IMPORT_HOPS = 4;
const LONGEST_DESCRIPTION = 1024;
const NOT_THE_TEAMS = /(?:^|\/)(?:node_modules|vendor|third_party)\//;
const CODE = /^ {0,3}(`{3,}|~{3,})[\s\S]*?(?:^ {0,3}\1|(?![\s\S]))|`[^`\n]*`|^ {0,3}>.*/gm;

export interface Rule {
  source: string;
  text: string;
  when: When;
  /** Globs from the repository's root. Empty unless `when` is `paths`. */
  paths: string[];
  description: string;
  audience?: Scope["audience"];
}

export interface Skill {
  name: string;
  description: string;
  source: string;
  text: string;
  /** Its scripts and references, from its own folder. */
  files: string[];
}

/** What a team has written down for coding agents, in whichever tool's format. */
export interface Rulebook {
  rules: Rule[];
  /** Files whose text agents get from another file. */
  repeats: Rule[];
  skills: Skill[];
  warnings: Problem[];
  /** Where a skill's files are read. */
  source: FileSource;
}

interface Found {
  path: string;
  /** The folder that the file governs, with its final slash. Empty for the root. */
  folder: string;
  format: Format;
}

const PATTERNS = FORMATS.map((format) => ({
  format,
  pattern: new RegExp(`^(${format.rootOnly ? "" : "(?:.*/)?"})${format.path.source}$`),
}));

function recognise(path: string): Found[] {
  for (const { format, pattern } of PATTERNS) {
    const folder = pattern.exec(path)?.[1];
    if (folder !== undefined) return [{ path, folder, format }];
  }
  return [];
}

/** Only files that `source` lists are read, so nothing comes from outside the repository. */
export async function loadRules(source: FileSource): Promise<Rulebook> {
  const all = await listThroughLinks(source);
  const listed = new Set(all);
  const own = all.filter((path) => /\.(?:mdc?|cursorrules)$/.test(path) && !NOT_THE_TEAMS.test(path));
  const warnings: Problem[] = [];
  const read = async (paths: readonly string[]): Promise<TextFile[]> => {
    const cut = paths[MOST_FILES];
    if (cut)
      warnings.push({ file: cut, message: `Only the first ${MOST_FILES} files of its kind are read. Remove some.` });
    const files = await readAll(source, paths.slice(0, MOST_FILES));
    for (const { path, refused } of files) if (refused) warnings.push({ file: path, message: refused });
    return files.filter(({ refused }) => !refused);
  };

  // The outer folders come first, and in each the files nearest to it, such as AGENTS.md.
  const depth = (path: string): number => path.split("/").length;
  const found = own
    .filter((path) => !/(?:^|\/)\.\w+\/skills\//.test(path))
    .flatMap(recognise)
    .sort((a, b) => depth(a.folder) - depth(b.folder) || depth(a.path) - depth(b.path));
  const texts = new Map((await read(found.map(({ path }) => path))).map((file) => [file.path, file]));
  const rules: Rule[] = [];
  for (const one of found) {
    const file = texts.get(one.path);
    if (file) rules.push(...(await withImports(ruleOf(file, one), one, listed, read)));
  }
  const skills = (await read(own.filter((path) => SKILL_FILE.test(path)))).flatMap((file) =>
    skillOf(file, all, warnings),
  );
  const distinct = skills.filter(({ name }, index) => skills.findIndex((other) => other.name === name) === index);
  const given = withoutRepeats(rules);
  const repeats = [...new Map(rules.map((rule) => [rule.source, rule])).values()].filter(
    (rule) => texts.get(rule.source)?.text.trim() && !given.some((other) => other.source === rule.source),
  );
  return { rules: withinLimits(given, warnings), repeats, skills: distinct, warnings, source };
}

/** Teams share one folder between tools by a symlink, whose files git lists only under their own names. */
async function listThroughLinks(source: FileSource): Promise<string[]> {
  const listed = await source.list();
  const linked: string[][] = [];
  for (const link of listed.filter((path) => RULE_FOLDER.test(path)).slice(0, MOST_FILES)) {
    const target = await source.readLink?.(link);
    const folder = target && posix.join(posix.dirname(link), target, "/");
    if (folder)
      linked.push(
        listed.filter((path) => path.startsWith(folder)).map((path) => `${link}/${path.slice(folder.length)}`),
      );
  }
  return [listed, ...linked].flat();
}

function withinLimits(rules: readonly Rule[], warnings: Problem[]): Rule[] {
  let room = ALWAYS_CHARACTERS;
  return rules.map((rule) => {
    const { source: file, text, when, description } = rule;
    const size = when === "always" ? Math.min(text.length, LONGEST_RULE) : 0;
    if (size > room) {
      const message = `It is offered on request, since the rules that always apply pass ${ALWAYS_CHARACTERS} characters. Give some of them paths.`;
      warnings.push({ file, message });
      return { ...rule, when: "asked", description: description || "Rules for the whole repository." };
    }
    room -= size;
    if (text.length > LONGEST_RULE && (when === "always" || when === "paths"))
      warnings.push({ file, message: `It has ${text.length} characters, and is cut to ${LONGEST_RULE}. Split it.` });
    return rule;
  });
}

export function appliesTo({ paths }: Rule, path: string): boolean {
  return matchesGlobs(path, paths);
}

function split(file: TextFile): { keys: Record<string, unknown>; body: string } {
  const parts = hasFrontMatter(file.text) ? parseFrontMatter(file) : undefined;
  if (!parts || isProblem(parts)) return { keys: {}, body: file.text.trim() };
  return { keys: isRecord(parts.parsed.value) ? parts.parsed.value : {}, body: parts.body };
}

function descriptionIn({ description }: Record<string, unknown>): string {
  return typeof description === "string" ? singleSpaced(description).slice(0, LONGEST_DESCRIPTION) : "";
}

function ruleOf(file: TextFile, { folder, format }: Found): Rule {
  const { keys, body } = format.scope ? split(file) : { keys: {}, body: file.text.trim() };
  const { when, globs = [], audience = format.audience }: Scope = format.scope?.(keys) ?? { when: "always" };
  const rule = { source: file.path, text: body, description: descriptionIn(keys), audience };
  const prefix = literalGlob(folder);
  if (when === "always" && folder) return { ...rule, when: "paths", paths: [`${prefix}**`] };
  const fromRoot = (glob: string): string => {
    if (glob.startsWith("!")) return `!${fromRoot(glob.slice(1))}`;
    return glob.startsWith(folder) ? glob : prefix + glob;
  };
  return { ...rule, when, paths: globs.map(fromRoot) };
}

/** The rule, and after it each file that it imports, with the same scope. */
async function withImports(
  first: Rule,
  { format, folder }: Found,
  listed: ReadonlySet<string>,
  read: (paths: readonly string[]) => Promise<TextFile[]>,
): Promise<Rule[]> {
  const rules = [{ rule: first, hops: 0 }];
  const { pattern, fromRoot } = format.imports ?? {};
  for (const { rule, hops } of rules) {
    const resolve = (written: string): string | undefined =>
      [written, written.replace(/[.,;:!?]+$/, "")]
        .filter((path) => !/^[~/]/.test(path))
        .map((path) => path.replaceAll("\\ ", " "))
        .flatMap((path) => [
          posix.join(posix.dirname(rule.source), path),
          ...(fromRoot ? [posix.join(folder, path)] : []),
        ])
        .find((path) => listed.has(path));
    // Where there are no symlinks, git writes one as a file that holds its target.
    const link = /^\S+\.md$/.test(rule.text) ? resolve(rule.text) : undefined;
    const references = pattern && hops < IMPORT_HOPS ? [...rule.text.replace(CODE, "").matchAll(pattern)] : [];
    const imports = references.flatMap(([whole, written = ""]) =>
      resolve(written) ? { whole, path: resolve(written) ?? "" } : [],
    );
    const lines = link
      ? []
      : rule.text.split("\n").filter((line) => !imports.some(({ whole }) => line.trim() === whole));
    rule.text = lines.join("\n").trim();
    const paths = new Set([...(link ? [link] : []), ...imports.map(({ path }) => path)]);
    const unread = [...paths].filter((path) => !rules.some((known) => known.rule.source === path));
    for (const { path, text } of await read(unread))
      rules.push({ rule: { ...first, source: path, text: text.trim() }, hops: hops + 1 });
  }
  return rules.map(({ rule }) => rule);
}

/** Teams keep several tools' files in step by a copy, a link or an import. Each text counts once. */
function withoutRepeats(rules: readonly Rule[]): Rule[] {
  const reaches = (wide: Rule, narrow: Rule): boolean =>
    (wide.audience === undefined || wide.audience === narrow.audience) &&
    (wide.when === "always" || (wide.when === narrow.when && String(wide.paths) === String(narrow.paths)));
  const repeats = (rule: Rule, index: number): boolean =>
    rules.some((other, at) => {
      if (at === index || !reaches(other, rule)) return false;
      return other.text === rule.text
        ? at < index || !reaches(rule, other)
        : `\n${other.text}\n`.includes(`\n${rule.text}\n`);
    });
  return rules.filter((rule, index) => rule.text !== "" && !repeats(rule, index));
}

function skillOf(file: TextFile, all: readonly string[], warnings: Problem[]): Skill[] {
  const { keys, body } = split(file);
  const description = descriptionIn(keys);
  if (!description) {
    warnings.push({
      file: file.path,
      message: "The skill is not offered, since it has no `description`. Add one to its front matter.",
    });
    return [];
  }
  if (String(keys["disable-model-invocation"]) === "true") return [];
  const folder = posix.dirname(file.path);
  const name = typeof keys.name === "string" && keys.name.trim() ? keys.name.trim() : posix.basename(folder);
  const files = all
    .filter((path) => path.startsWith(`${folder}/`) && path !== file.path)
    .map((path) => posix.relative(folder, path));
  return [{ name, description, source: file.path, text: body, files }];
}
