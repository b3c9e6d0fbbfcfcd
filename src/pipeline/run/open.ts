import { join } from "node:path";
import { z } from "zod";
import type { Config } from "../../config/config.ts";
import { sandboxPolicy } from "../../config/operator/policy.ts";
import { readText } from "../../config/parsing/text-file.ts";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { TreeLock } from "../../core/tree-lock.ts";
import { createModelClient } from "../../model/client.ts";
import { Testbed } from "../../testbed/testbed.ts";
import type { Repository } from "../../workspace/workspace.ts";
import { filesAt } from "../../workspace/workspace.ts";
import { note, type Run } from "../context.ts";
import { requireBranch } from "../git/branch-tip.ts";
import { forgetCommits } from "../git/lost-work.ts";
import type { RunHost } from "../host.ts";
import { checkpointer } from "./checkpoint.ts";

/** In the order in which GitHub looks. */
const TEMPLATE_FOLDERS = [".github/", "", "docs/"];
const TEMPLATE_NAMES = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];

export interface Opening {
  record: RunRecord;
  host: RunHost;
  config: Config;
  repository: Repository;
  redact: Redact;
}

export interface OpenRun extends Run {
  /** Notes the hosts that the sandboxes blocked, and closes the browsers. */
  close(): Promise<void>;
}

/** Checks the run's commit out in a sandbox, and gives it all that its stages work with. */
export async function openRun({ record, host, config, repository, redact }: Opening): Promise<OpenRun> {
  const { operator, signal, blobs } = host;
  const { settings } = config;
  const head = await findHead(record, repository);
  const policy = sandboxPolicy(operator, host.repositoryName, host.trusted);
  // A fork's code must not fill a cache that a trusted run reads.
  const packageCacheDir = join(host.trusted ? host.cacheDir : host.runDir, "packages");
  const warn = (text: string): void => note(record, text);
  const testbeds = new Map<string, Promise<Testbed>>();
  const testbedAt = (role: string, commit: string, start: string): Promise<Testbed> => {
    const testbed =
      testbeds.get(role) ??
      repository
        .checkout(commit, { policy, packageCacheDir, protectedPaths: settings.protectedPaths })
        .then(
          (workspace) =>
            new Testbed({ repository, workspace, settings, operator, secrets: policy.env, start, signal, warn }),
        );
    testbeds.set(role, testbed);
    return testbed;
  };

  const testbed = await testbedAt("head", head, record.git.start ?? head);
  const { workspace } = testbed.options;
  if (record.memory) {
    await workspace.writeMemory(
      z.record(z.string(), z.string()).parse(JSON.parse(String(await blobs.get(record.memory)))),
    );
  }
  const ledger = await host.ledger(record.budgetUsd ?? settings.budgetUsd);
  return {
    ...{ record, host, config, signal, repository, workspace, testbed },
    agents: { model: createModelClient(operator.model), ledger, blobs, redact, hostEnv: operator.hostEnv, warn },
    lock: new TreeLock(),
    checkpoint: checkpointer({ record, host, ledger, repository, workspace }),
    baseTestbed() {
      const base = record.git.base ?? head;
      return testbedAt(base, base, base);
    },
    async close() {
      for (const opened of await Promise.allSettled(testbeds.values())) {
        if (opened.status === "rejected") continue;
        const hosts = opened.value.options.workspace.sandbox.blockedHosts();
        if (hosts.length > 0)
          warn(`The sandbox blocked ${hosts.join(", ")}. The operator can grant a host to this repository.`);
        await opened.value.close();
      }
    },
  };
}

/** The commit to go on from: the last checkpoint, or for a run with no work to keep, the branch as it is now. */
async function findHead(record: RunRecord, repository: Repository): Promise<string> {
  const { git } = record;
  const onBranch = await repository.fetch(git.sourceRef ?? `refs/heads/${git.branch}`);
  const hasWork = record.commits.length > 0 || record.stages.some(({ checks, swarm }) => checks.length > 0 || swarm);
  if (git.head && hasWork) {
    const kept = git.checkpointRef ?? git.rescue;
    if (kept) await repository.fetch(kept.startsWith("refs/") ? kept : `refs/heads/${kept}`);
    if (await repository.has(git.head)) return git.head;
    // A force-push took it away. What was pushed is the people's to rewrite.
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
  if (lost.length > 0) note(record, `${message} Its work is done again.`);
}

async function readTemplate(repository: Repository, commit: string): Promise<string | undefined> {
  const source = filesAt(repository, commit);
  const paths = new Map((await source.list()).map((path) => [path.toLowerCase(), path]));
  const [path] = TEMPLATE_FOLDERS.flatMap((folder) => TEMPLATE_NAMES.flatMap((name) => paths.get(folder + name) ?? []));
  return path && readText(source, path);
}
