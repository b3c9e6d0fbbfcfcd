import type { Reason, StageRecord, Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import type { Uses } from "../../context.ts";
import { unreadFiles } from "./scopes.ts";

/** No patch can show this file's new content. Of a deleted file, the name is all that a reviewer needs. */
function isUnreadable({ binary, tooLarge, status, leftOutAs }: FileDiff): boolean {
  return (binary || tooLarge === true) && status !== "deleted" && !leftOutAs;
}

/** The files that scanners have to read, with patches that no prompt leaves out. */
export function filesToRead(diff: readonly FileDiff[]): FileDiff[] {
  return diff
    .filter((file) => !file.leftOutAs && !isUnreadable(file))
    .map((file) => {
      const patch = file.generated && file.status === "deleted" ? (file.patch.split(/^(?=@@ )/m)[0] ?? "") : file.patch;
      return { ...file, patch, generated: false, binary: false, tooLarge: false };
    });
}

/** Records which files of the diff need no review, and which ones nobody has read or can read. */
export function accountFor(swarm: Swarm, diff: readonly FileDiff[]): void {
  const readable = new Set(filesToRead(diff).map(({ path }) => path));
  swarm.leftOutFiles = diff.flatMap(({ path, leftOutAs }) => (leftOutAs ? [{ path, kind: leftOutAs }] : []));
  swarm.generatedFiles = swarm.leftOutFiles.map(({ path }) => path);
  swarm.unreadableFiles = diff.filter(isUnreadable).map(({ path }) => path);
  swarm.unreadFiles = [...new Set(swarm.unreadFiles.filter((path) => readable.has(path))), ...swarm.unreadableFiles];
}

/** What has not been reviewed yet: the whole change, or its files as they changed since an earlier review. */
export async function diffToReview({ run, tree }: Uses<"run" | "tree">): Promise<FileDiff[]> {
  const whole = await tree.diff();
  const { reviewedCommit } = run.record.git;
  if (!reviewedCommit || !(await tree.history.has(reviewedCommit))) return whole;
  const paths = new Set(whole.map(({ path }) => path));
  return (await tree.history.diff(reviewedCommit, tree.head())).filter(({ path }) => paths.has(path));
}

/**
 * Another stage can commit a fix after the scanners have read ahead. The files of that fix have to be read again.
 * Returns whether there was such a commit.
 */
export async function forgetChangedFiles({ report, tree }: Uses<"report" | "tree">, swarm: Swarm): Promise<boolean> {
  const { readUpTo = swarm.commit } = swarm;
  if (readUpTo === tree.head() || report.stage.checks.length > 0 || !(await tree.history.has(readUpTo))) return false;
  const changed = new Set((await tree.history.diff(readUpTo, tree.head())).map(({ path }) => path));
  for (const scope of swarm.scopes.filter(({ status }) => status === "answered"))
    scope.changedSince = scope.files.filter((path) => changed.has(path) || scope.changedSince?.includes(path));
  swarm.unreadFiles.push(...changed);
  swarm.readUpTo = tree.head();
  return true;
}

/** Brings the account up to the head. A file that a fix brought into the change after the lead's last look is unread. */
export async function accountForFixes(context: Uses<"run" | "report" | "tree">): Promise<void> {
  const { run, report, tree } = context;
  const { swarm, judgedCommit } = report.stage;
  if (!swarm || swarm.commit === tree.head()) return;
  const diff = await diffToReview(context);
  const lastFix = run.record.commits.findLast(({ round }) => round !== undefined)?.sha;
  const { history } = tree;
  if (
    lastFix &&
    judgedCommit &&
    (await history.has(judgedCommit)) &&
    !(await history.isAncestor(lastFix, judgedCommit))
  ) {
    const since = new Set((await history.diff(judgedCommit, tree.head())).map(({ path }) => path));
    const judged = new Set(
      (await history.diff(run.record.git.base ?? judgedCommit, judgedCommit)).map(({ path }) => path),
    );
    const unseen = filesToRead(diff).filter(({ path }) => since.has(path) && !judged.has(path));
    swarm.unreadFiles.push(...unreadFiles(swarm.scopes, unseen));
  }
  accountFor(swarm, diff);
}

export function whyUnread({ swarm }: StageRecord): Reason | undefined {
  if (!swarm?.unreadFiles.length) return undefined;
  const unreadable = swarm.unreadableFiles ?? [];
  const remedies = [
    swarm.unreadFiles.length > unreadable.length && "Resume to have them read.",
    unreadable.length > 0 &&
      `A person has to check what is binary, a submodule or too large to read: ${unreadable.slice(0, 10).join(", ")}. ` +
        "Files that the base branch's .gitattributes marks as linguist-generated need no review.",
  ];
  const message = `Nobody read ${swarm.unreadFiles.length} of the changed files.`;
  return { code: "files-unread", message, remedy: remedies.filter(Boolean).join(" ") };
}
