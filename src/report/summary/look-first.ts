import picomatch from "picomatch";
import { testEvidenceOf } from "../../core/criteria.ts";
import { joinRanges } from "../../core/ranges.ts";
import type { ChangeFacts, FileChange, RunRecord } from "../../core/run-record.ts";
import { fileMatcher } from "../../toolchain/table.ts";
import { present, shorten } from "../format.ts";
import { code, file, join, type Line, line, type Piece, strong } from "./line.ts";

const anywhere = (globs: string[]): ((path: string) => boolean) =>
  picomatch(
    globs.map((glob) => `**/${glob}`),
    { dot: true },
  );

const isMigration = anywhere(["{migrations,migration,migrate,alembic}/**", "*.sql", "schema.prisma", "db/schema.rb"]);
const isCiSetting = anywhere([
  "{.github/workflows,.github/actions,.circleci,.buildkite}/**",
  "{.gitlab-ci,.travis,azure-pipelines,bitbucket-pipelines,orchestrate}.y?(a)ml",
  ".github/orchestrate/**",
  "Jenkinsfile",
]);
const isScript = anywhere(["*.{sh,bash,ps1}", "{Makefile,justfile,Dockerfile,setup.py,.npmrc}", ".husky/**"]);
const isCheckSetting = fileMatcher("checkSettings");
const isTest = fileMatcher("tests");
const LONGEST_CODE = 120;

/** The facts about the diff, if they are about the last commit. */
export function changeOf({ change, git }: RunRecord): ChangeFacts | undefined {
  return change?.commit === git.head ? change : undefined;
}

/** The parts of the change that code can see deserve a person's eye. */
export function lookHereFirst(record: RunRecord): Line[] {
  const { files, git, testChanges } = record;
  const { dependencies = [], scripts = [] } = changeOf(record) ?? {};
  const { mutants = [], uncovered = [] } = testEvidenceOf(record) ?? {};
  const at = (path: string, first?: number, last?: number): Piece => {
    const deleted = files.some((it) => it.path === path && it.status === "deleted");
    return file({ file: path, line: first, endLine: last }, deleted ? git.base : git.head);
  };
  const listed = (title: string, matches: (change: FileChange) => boolean): Line | undefined => {
    const found = files.filter(matches).map(({ path, status }) => line`${at(path)} (${status})`);
    return found.length > 0 ? line`${title}: ${join(found, ", ")}` : undefined;
  };
  const losesLines = ({ path, deletions }: FileChange): boolean =>
    isTest(path) && deletions > 0 && !testChanges.some((explained) => explained.file === path);
  const unrun = uncovered.flatMap(({ file: path, lines }) =>
    joinRanges(lines.map((number) => [number, number])).map((span) => at(path, ...span)),
  );
  const brief = (text: string): Piece => code(shorten(text, LONGEST_CODE));
  return present([
    ...dependencies.map(({ file: path, name, installScript }) => {
      const runs = installScript && line`, which ${strong("runs a script when it is installed")}: ${installScript}`;
      return line`New dependency in ${at(path)}: ${brief(name)}${runs}`;
    }),
    listed("Migrations", ({ path }) => isMigration(path)),
    ...scripts.map(({ file: path, name, command }) => {
      return line`The script ${code(name)} in ${at(path)} ${command ? line`now runs ${brief(command)}` : "is removed"}`;
    }),
    listed("Scripts", ({ path }) => isScript(path)),
    listed("Settings of CI and checks", ({ path }) => isCiSetting(path) || isCheckSetting(path)),
    ...testChanges.map((it) => line`Changed existing test ${at(it.file)}: ${it.change}. Reason: ${it.reason}`),
    listed("Existing tests with changed lines", losesLines),
    unrun.length && line`Changed lines that no test runs: ${join(unrun, ", ", 12)}`,
    ...mutants
      .filter(({ caught }) => !caught)
      .map(({ file: path, line: first, original, replacement }) => {
        const fate = replacement.trim() ? line`becomes ${brief(replacement)}` : "is removed";
        return line`A mutant survived at ${at(path, first)}: no test fails when ${brief(original)} ${fate}`;
      }),
  ]);
}
