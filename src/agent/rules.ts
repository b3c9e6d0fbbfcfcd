import { posix } from "node:path";
import { z } from "zod";
import { renderPrompt } from "../config/prompts.ts";
import { appliesTo, LONGEST_RULE, type Rule, type Rulebook, type Skill } from "../config/rules/load.ts";
import { decodeText } from "../core/text.ts";
import type { AgentTask, Tool } from "./agent.ts";
import { cutText } from "./content.ts";
import { defineTool } from "./tools/define.ts";
import { treePath } from "./tools/files.ts";

const LISTED_FILES = 200;

type Task = Pick<AgentTask<unknown>, "rules" | "tree" | "profile">;

const shown = ({ source, text }: Rule): object => ({ path: source, text: cutText(text, LONGEST_RULE) });

function rulesThatApply(when: Rule["when"], book: Rulebook | undefined): Rule[] {
  return book?.rules.filter((rule) => rule.when === when) ?? [];
}

/** The skills, and the rules that an agent reads when their description fits its work. */
function onRequest(book: Rulebook | undefined): Skill[] {
  const asSkills = rulesThatApply("asked", book).map((rule) => ({ ...rule, name: rule.source, files: [] }));
  return [...(book?.skills ?? []), ...asSkills];
}

/** What the system prompt says of the team's rules. */
export function describeRules({ rules }: Task): object {
  return { conventions: rulesThatApply("always", rules).map(shown), skills: onRequest(rules) };
}

/** The rules for a file or a folder that are not yet in `given`, to which they are added. */
export async function newRulesFor({ rules, tree }: Task, path: string, given: string[]): Promise<string[]> {
  const waiting = rulesThatApply("paths", rules).filter(({ source }) => !given.includes(source));
  const inTree = waiting.length > 0 ? treePath(tree, path) : undefined;
  if (inTree === undefined || inTree.split("/").includes("node_modules")) return [];
  // The call may have replaced its own folder with something that cannot be looked at.
  const isFolder = (await tree.stat(path).catch(() => undefined))?.type === "directory";
  const found = waiting.filter((rule) => appliesTo(rule, isFolder ? posix.join(inTree, "_") : inTree));
  given.push(...found.map(({ source }) => source));
  return found.map((rule) => renderPrompt("agent-conventions", { ...shown(rule), paths: rule.paths.join(", ") }));
}

/** The tool that loads a skill. There is none in a repository without skills. */
export function skillTools(task: Task): Tool[] {
  const { rules, profile } = task;
  const skills = onRequest(rules);
  if (!rules || skills.length === 0) return [];
  const tool = defineTool({
    name: "skill",
    description: "Load one of the repository's skills by its name, or with `file`, one of that skill's own files.",
    schema: z.object({ name: z.string(), file: z.string().optional() }),
    ordered: true,
    async run({ name, file }, signal) {
      const skill = skills.find((one) => one.name === name);
      if (!skill) return { content: `The skills are: ${skills.map((one) => one.name).join(", ")}.`, isError: true };
      const files = skill.files.slice(0, LISTED_FILES);
      if (file === undefined) {
        const folder =
          files.length > 0 && profile.tools.includes("shell") && (await copySkill(task, rules, skill, files, signal));
        return renderPrompt("agent-skill", { text: skill.text, files: files.join(", "), folder });
      }
      const bytes =
        skill.files.includes(file) && (await rules.source.read(posix.join(posix.dirname(skill.source), file)));
      return bytes ? decodeText(bytes) : { content: `Its files are: ${files.join(", ") || "none"}.`, isError: true };
    },
  });
  return [tool];
}

/** The tree's own copy may have been changed, so the scripts are put where no commit and no linter sees them. */
async function copySkill(
  { tree }: Task,
  { source }: Rulebook,
  skill: Skill,
  files: string[],
  signal: AbortSignal,
): Promise<string> {
  const from = posix.dirname(skill.source);
  const to = posix.join(tree.root, ".git/skills", posix.basename(from));
  for (const file of files)
    await tree.writeFile(posix.join(to, file), (await source.read(posix.join(from, file))) ?? "");
  await tree.run(["chmod", "-R", "u+x", "--", to], { signal, timeoutMs: 60_000 });
  return to;
}
