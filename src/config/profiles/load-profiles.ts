import type { Problem, Profile } from "../config.ts";
import { type Frozen, holdsProfile, type Origin } from "../freeze.ts";
import { AGENTS_FOLDER, FOREIGN_AGENT_FOLDERS, stemOf } from "../locations.ts";
import type { Operator } from "../operator/operator.ts";
import { quote } from "../parsing/problem.ts";
import { hasFrontMatter } from "./front-matter.ts";
import { type ProfileContext, type ReadProfile, readProfile } from "./profile.ts";
import { promptFilesOf } from "./profile-file.ts";

interface Layer extends Pick<ProfileContext, "qualifier"> {
  origin: Origin;
  prefix: string;
}

/** The folders that hold profiles. A later one overrides an earlier one. */
const LAYERS: readonly Layer[] = [
  { origin: "built-in", prefix: "" },
  { origin: "operator", prefix: "" },
  ...FOREIGN_AGENT_FOLDERS.map(
    (folder): Layer => ({
      origin: "repository",
      prefix: `${folder}/`,
      qualifier: folder.slice(1, folder.indexOf("/")),
    }),
  ),
  { origin: "repository", prefix: `${AGENTS_FOLDER}/` },
];

/** Orders profiles with the same name: the file named after the profile, then the least nested, then by path. */
function byPrecedence(a: ReadProfile, b: ReadProfile): number {
  const misnamed = ({ name, path }: ReadProfile): number => Number(stemOf(path) !== name.split("/").at(-1));
  const depth = ({ path }: ReadProfile): number => path.split("/").length;
  return misnamed(a) - misnamed(b) || depth(a) - depth(b) || (a.path < b.path ? -1 : 1);
}

function readLayer({ origin, prefix }: Layer, context: ProfileContext, warnings: Problem[]): ReadProfile[] {
  const files = [...context.files.values()].filter(({ path }) => holdsProfile(origin, path));
  const prompts = new Set(files.flatMap(promptFilesOf));
  const read = files
    .filter(({ path, text }) => path.startsWith(prefix) && (!prompts.has(path) || hasFrontMatter(text)))
    .map((file) => readProfile(file, context));
  const winners = new Map<string, ReadProfile>();
  for (const entry of read.sort(byPrecedence)) {
    const winner = winners.get(entry.name);
    if (!winner) winners.set(entry.name, entry);
    else
      warnings.push(
        entry.problemAt(
          "name",
          `It is ignored, because ${winner.path} is also named ${quote(entry.name)}. Rename one.`,
        ),
      );
  }
  return [...winners.values()];
}

/** The file that holds each name, broken or not. A broken profile is an error only if a pipeline uses it. */
export function loadProfiles(frozen: Frozen, operator: Operator, warnings: Problem[]): Map<string, ReadProfile> {
  const byName = new Map<string, ReadProfile>();
  const builtIn = new Map<string, Profile>();
  for (const layer of LAYERS) {
    const files = new Map(frozen.files[layer.origin].map((file) => [file.path, file]));
    for (const entry of readLayer(layer, { ...layer, files, operator, builtIn }, warnings)) {
      byName.set(entry.name, entry);
      if (layer.origin === "built-in" && entry.profile) builtIn.set(entry.name, entry.profile);
    }
  }
  return byName;
}
