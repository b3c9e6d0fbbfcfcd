import { readText } from "../../config/parsing/text-file.ts";
import type { Blobs } from "../../core/blobs.ts";
import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import { addNote, type RunRecord } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { isObjectId } from "../../workspace/object-store.ts";
import { filesAt, type Repository } from "../../workspace/workspace.ts";

/** Where GitHub looks for a pull request template, in its order. */
const TEMPLATE_FOLDERS = [".github/", "", "docs/"];
const TEMPLATE_NAMES = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];

/** A branch's tip. In local mode the base may be a commit rather than a branch. */
export function tipOf(repository: Repository, branch: string): Promise<string | undefined> {
  return repository.fetch(isObjectId(branch) ? branch : `refs/heads/${branch}`);
}

export async function requireBranch(repository: Repository, branch: string): Promise<string> {
  const tip = await tipOf(repository, branch);
  if (tip) return tip;
  const message = `The repository has no commits on ${branch}, so there is nothing to build on.`;
  throw new Fault("no-branch", message, "Push a first commit to it, then ask again.", { reach: "run" });
}

/** Saves the commits that no push has taken, and returns their blob. If they cannot be packed, a resume redoes them. */
export async function packCommits(
  { git }: RunRecord,
  repository: Repository,
  blobs: Blobs,
): Promise<string | undefined> {
  const pack = git.head && git.base ? await repository.pack(git.head, git.base).catch(() => undefined) : undefined;
  return pack && pack.length <= LIMITS.blobBytes ? blobs.put(pack) : undefined;
}

/** The commit to go on from: the last checkpoint, or for a run with no work to keep, the branch as it is now. */
export async function findHead(record: RunRecord, repository: Repository, blobs: Blobs): Promise<string> {
  const { git } = record;
  const onBranch = await repository.fetch(git.sourceRef ?? `refs/heads/${git.branch}`);
  const hasWork = record.commits.length > 0 || record.stages.some(({ checks, swarm }) => checks.length > 0 || swarm);
  if (git.head && hasWork) {
    const kept = git.checkpointRef ?? git.rescue;
    if (kept) await repository.fetch(kept.startsWith("refs/") ? kept : `refs/heads/${kept}`);
    if (git.pack) await repository.unpack(await blobs.get(git.pack));
    if (await repository.has(git.head)) return git.head;
    // A force-push removed our head. If we had pushed it, people chose to rewrite it, and it is not redone.
    const rewritten = onBranch !== undefined && git.head === (git.pushed ?? git.start);
    if (!rewritten) await forgetUnsaved(record, repository, git.head);
  }
  if (git.sourceRef && !onBranch) {
    throw new Fault("no-branch", `The repository has no ${git.sourceRef}.`, "Check that it still exists.", {
      reach: "run",
    });
  }
  const tip = await requireBranch(repository, git.baseBranch);
  const head = onBranch ?? tip;
  git.base = await repository.mergeBase(tip, head);
  if (!git.base) {
    const message = `${git.branch} and ${git.baseBranch} have no commit in common.`;
    throw new Fault("unrelated-branches", message, "Choose a base that the branch comes from.", { reach: "run" });
  }
  git.start = record.commits.length > 0 ? git.base : head;
  git.head = head;
  git.pushed = onBranch;
  record.pullRequestTemplate = await readTemplate(repository, tip);
  return head;
}

/** Commits that no push ever took can be made again, unless later stages have built on them. */
async function forgetUnsaved(record: RunRecord, repository: Repository, head: string): Promise<void> {
  const lost: RunRecord["commits"] = [];
  for (const commit of record.commits) if (!(await repository.has(commit.sha))) lost.push(commit);
  const message = `The run's last commit, ${head.slice(0, 7)}, is not in the repository.`;
  if (record.stages.some(({ name, status }) => status === "passed" && lost.some(({ stage }) => stage === name))) {
    throw new Fault("checkpoint-lost", message, "Start a new run.", { reach: "run" });
  }
  forgetCommits(record, lost, "That commit never reached the repository.");
  record.git.checkpointRef = undefined;
  if (lost.length > 0) addNote(record, `${message} Its work is done again.`);
}

async function readTemplate(repository: Repository, commit: string): Promise<string | undefined> {
  const source = filesAt(repository, commit);
  const paths = new Map((await source.list()).map((path) => [path.toLowerCase(), path]));
  const [path] = TEMPLATE_FOLDERS.flatMap((folder) => TEMPLATE_NAMES.flatMap((name) => paths.get(folder + name) ?? []));
  return path && readText(source, path);
}

/**
 * Takes commits that will never reach the branch off the record, with all that was claimed for them, so that a resume
 * does their work again. Returns the stages that made them.
 */
export function forgetCommits(record: RunRecord, lost: RunRecord["commits"], why: string): StageRecord[] {
  const isLost = (sha: string | undefined): boolean => lost.some((commit) => commit.sha === sha);
  record.commits = record.commits.filter(({ sha }) => !isLost(sha));
  record.replies = record.replies.filter(({ commit }) => !isLost(commit));
  const stages = record.stages.filter(({ name }) => lost.some(({ stage }) => stage === name));
  for (const stage of stages) {
    if (lost.some((commit) => commit.stage === stage.name && commit.round === undefined)) stage.built = false;
    for (const round of stage.rounds) if (isLost(round.commit)) round.commit = undefined;
    for (const finding of stage.findings) {
      for (const attempt of finding.attempts.filter(({ commit }) => isLost(commit))) {
        Object.assign(attempt, { outcome: "failed", commit: undefined, note: `${attempt.note} ${why}` });
        if (finding.status === "fixed") Object.assign(finding, { status: "open", resolution: undefined });
      }
    }
  }
  return stages;
}
