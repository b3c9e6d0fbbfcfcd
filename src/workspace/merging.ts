import { Fault } from "../core/fault.ts";
import { hasConflictMarkers } from "./commit-checks.ts";
import { gitFault } from "./git.ts";
import { type ObjectStore, objectId } from "./object-store.ts";

export interface MergedTree {
  /** The merged tree, in which conflicting files hold markers. */
  tree: string;
  clean: boolean;
  conflicts: string[];
  /** Git's account of each conflict that is not between two texts, such as a binary file or modify/delete. */
  otherConflicts: string[];
}

export async function mergeCommits(store: ObjectStore, ours: string, theirs: string): Promise<MergedTree> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", objectId(ours), objectId(theirs)];
  const result = await store.git.attempt(args);
  if (result.status === 129) {
    throw new Fault("git-too-old", "This git cannot merge without a checkout.", "Install git 2.38 or later.", {
      reach: "run",
    });
  }
  if (result.stderr.includes("unrelated histories")) {
    const remedy = "Check the base branch, or merge by hand.";
    throw new Fault("unrelated-histories", "The two branches have no commit in common.", remedy);
  }
  const [files = "", messages = ""] = result.stdout.toString().split("\0\0");
  const [tree, ...listed] = files.split("\0").filter(Boolean);
  if (!tree || (result.status !== 0 && result.status !== 1)) throw gitFault("merge-tree", result);
  const clean = result.status === 0;
  // A conflict over a renamed folder lists no file, and only its message has the path.
  const conflicts = clean || listed.length > 0 ? listed : messages.split("\0").slice(1, 2);
  const accounts = [...messages.matchAll(/([^\0]*)\0CONFLICT \((?!contents\))([^\0]*)\)\0([^\0]*)/g)];
  const otherConflicts = accounts.map(([, path, type, words = ""]) =>
    type === "binary"
      ? `both sides changed the binary file ${path}`
      : words
          .trim()
          .replace(/^CONFLICT /, "")
          .replace(/\s+Version .*|\.$/s, "")
          .replaceAll(ours, "this branch")
          .replaceAll(theirs, "the base"),
  );
  return { tree, clean, conflicts, otherConflicts };
}

/**
 * Throws unless every conflict is marked in a text file. Otherwise git keeps one side, the file looks finished, and an
 * agent that changed nothing would drop the other side unnoticed.
 */
export async function requireMarkers(
  store: ObjectStore,
  { tree, conflicts, otherConflicts }: MergedTree,
): Promise<void> {
  const problems = [...otherConflicts];
  for (const path of problems.length > 0 ? [] : conflicts) {
    const { stdout } = await store.git.attempt(["cat-file", "blob", `${tree}:${path}`]);
    const isPointer = /^version \S+git-lfs/.test(stdout.toString("latin1", 0, 100));
    if (isPointer || !hasConflictMarkers(stdout)) problems.push(`both sides changed ${path}, which is not plain text`);
  }
  if (problems.length === 0) return;
  const message = `The merge has a conflict that needs a person's choice: ${problems.join("; ")}.`;
  throw new Fault(
    "unmarked-conflict",
    message,
    "Merge the base branch yourself and choose the side to keep, then resume.",
  );
}

type Replay = { head: string; rewritten: Map<string, string> } | { conflicts: string[] };

/** Copies the commits in `since..head` on top of `onto`. A merge stays a merge, and one with nothing left is dropped. */
export async function replayCommits(store: ObjectStore, head: string, since: string, onto: string): Promise<Replay> {
  const range = [head, `^${objectId(since)}`, `^${objectId(onto)}`];
  const format = "--format=%H%n%P%n%an%n%ae%n%aI%n%B";
  const log = await store.git.text(["log", "-z", "--first-parent", "--reverse", format, ...range]);
  const rewritten = new Map<string, string>();
  let tip = onto;
  for (const record of log.split("\0").filter(Boolean)) {
    const [id = "", parents = "", name = "", email = "", date = "", ...message] = record.split("\n");
    const [parent = "", ...mergedIn] = parents.split(" ");
    if (parent === tip) tip = id;
    else {
      const tipTree = await store.treeOf(tip);
      // Git before 2.40 cannot be told the merge base, but finds it when both sides have it as their parent.
      const sibling = await store.git.text(["commit-tree", "-m", "Replay", "-p", objectId(parent), tipTree]);
      const merged = await mergeCommits(store, sibling, id);
      if (!merged.clean) return { conflicts: merged.conflicts };
      if (merged.tree !== tipTree || mergedIn.length > 0) {
        const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
        tip = await store.commit(merged.tree, [tip, ...mergedIn], message.join("\n"), author);
      }
    }
    rewritten.set(id, tip);
  }
  return { head: tip, rewritten };
}
