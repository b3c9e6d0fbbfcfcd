import { join } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import type { AgentRuntime } from "../../agent/agent.ts";
import type { Commands, Config, StageDefinition } from "../../config/config.ts";
import { sandboxPolicy } from "../../config/operator/policy.ts";
import { onlyOnce } from "../../core/only-once.ts";
import type { Redact } from "../../core/redact.ts";
import { addNote, type RunRecord } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { createModelClient } from "../../model/client.ts";
import { InstallCache } from "../../testbed/install-cache.ts";
import { blockedHostsNote } from "../../testbed/route-fault.ts";
import { Spare, type SpareCheckout } from "../../testbed/spare.ts";
import { Testbed } from "../../testbed/testbed.ts";
import type { Testbeds } from "../../testbed/testbeds.ts";
import type { Repository, Workspace } from "../../workspace/workspace.ts";
import { Agents } from "../agents/agents.ts";
import { Briefing } from "../agents/briefing.ts";
import { Checks } from "../checks/checks.ts";
import type { StageContext } from "../context.ts";
import { StageReport } from "../findings/report.ts";
import { Branch } from "../git/branch.ts";
import { checkpointer } from "../git/checkpoint.ts";
import { findHead } from "../git/find-head.ts";
import { WorkTree } from "../git/work-tree.ts";
import type { RunHost } from "../host.ts";
import { RunState } from "./state.ts";
import { openTeam, type Team } from "./team.ts";

export interface Opening {
  record: RunRecord;
  host: RunHost;
  config: Config;
  repository: Repository;
  redact: Redact;
}

export interface OpenRun {
  run: RunState;
  tree: WorkTree;
  branch: Branch;
  team: Team;
  stages: readonly StageRecord[];
  contextOf(definition: StageDefinition): StageContext;
  /** Closes the browsers, and records the hosts that the sandboxes blocked and the final cost. */
  close(): Promise<void>;
}

/** Checks the run's commit out in a sandbox, and builds the services that its stages work with. */
export async function openRun(opening: Opening): Promise<OpenRun> {
  const { record, host, config, repository, redact } = opening;
  const { operator, blobs } = host;
  const model = createModelClient(operator.model);
  // Resolving a model throws if it has no price, which should happen before anything is spent.
  for (const profile of config.profiles.values()) if (profile.source === "built-in") model.resolve(profile.model);

  const head = await findHead(record, repository, blobs);
  // The memory is fetched while the commit is checked out.
  const reading = openTeam(opening);
  const read = Promise.allSettled([reading]);
  const { workspace, clean, testbeds, closeTestbeds } = await openTestbeds(opening, head).finally(() => read);
  const team = await reading;
  if (record.memory) {
    const notes: unknown = JSON.parse(String(await blobs.get(record.memory)));
    await workspace.writeMemory(z.record(z.string(), z.string()).parse(notes));
  }
  const ledger = await host.ledger(record.budgetUsd ?? config.settings.budgetUsd);
  const checkpoint = checkpointer({ record, host, ledger, repository, workspace });
  const run = new RunState({ record, config, host, redact, checkpoint });
  const branch = new Branch(record, repository, workspace, checkpoint);
  const { installer } = testbeds.working;
  const tree = new WorkTree({ run, repository, workspace, branch, installer }, clean);
  const runtime: AgentRuntime = {
    model,
    ledger,
    blobs,
    redact,
    hostEnv: operator.hostEnv,
    warn: (text) => run.note(text),
  };
  return {
    ...{ run, tree, branch, team, stages: record.stages },
    contextOf(definition) {
      const stage = record.stages.find(({ name }) => name === definition.name);
      if (!stage) throw new Error(`The record has no stage named ${definition.name}.`);
      const report = new StageReport(stage, definition, run);
      const briefing = new Briefing({ run, definition, tree, installer, blobs });
      const agents = new Agents({ runtime, run, definition, report, tree, team, testbed: testbeds.working });
      const checks = new Checks({ run, report, tree, testbeds });
      return { definition, run, report, briefing, agents, tree, checks, testbeds, team, blobs };
    },
    close: onlyOnce(async () => {
      await closeTestbeds();
      record.costUsd = Math.max(record.costUsd, await ledger.spentUsd());
    }),
  };
}

async function openTestbeds(
  { record, host, config: { settings }, repository }: Opening,
  head: string,
): Promise<{ workspace: Workspace; clean: Workspace; testbeds: Testbeds; closeTestbeds(): Promise<void> }> {
  const { operator } = host;
  // Closing ends the work that was begun ahead and is no longer needed.
  const closing = new AbortController();
  const signal = AbortSignal.any([host.signal, closing.signal]);
  const policy = sandboxPolicy(operator, host.repositoryName, host.trusted);
  // A fork's code must not fill a cache that a trusted run reads.
  const packageCacheDir = join(host.trusted ? host.cacheDir : host.runDir, "packages");
  const kept = host.trusted
    ? { cache: new InstallCache(join(host.cacheDir, "installs")), fillsAt: record.git.base }
    : undefined;
  const warn = (text: string): void => addNote(record, text);
  const checkOut = (commit: string): Promise<Workspace> =>
    repository.checkout(commit, {
      policy,
      packageCacheDir,
      protectedPaths: settings.protectedPaths,
      readsSiblings: host.trusted,
      warn,
    });
  const detected = new Map<string, Promise<Commands>>();
  const shared = { repository, settings, operator, policy, kept, detected, signal, warn };
  const start = record.git.start ?? head;
  const browsing = { wordings: new Map<string, string>(), pageResults: new Map<string, unknown>() };
  const cleanOn = (workspace: Workspace): Testbed =>
    new Testbed({ ...shared, workspace, start, clean: true, browsing });

  const [workspace, clean] = await Promise.all([checkOut(head), checkOut(head)]);
  const later = new Map<string, Promise<Testbed>>();
  const checkOutSpare = async (commit: string): Promise<SpareCheckout> => {
    signal.throwIfAborted();
    const checkout = checkOut(commit);
    const testbed = checkout.then(cleanOn);
    later.set("spare", testbed);
    return { testbed: await testbed, workspace: await checkout };
  };
  const oneAtATime = pLimit(1);
  const mayOverlap = policy.mode !== "none" && settings.maxParallelStages > 1;
  const ofHead = cleanOn(clean);
  const testbeds: Testbeds = {
    head: ofHead,
    spare: new Spare(ofHead, mayOverlap ? checkOutSpare : undefined),
    working: new Testbed({ ...shared, workspace, start }),
    async at(commit) {
      signal.throwIfAborted();
      const testbed =
        later.get(commit) ?? checkOut(commit).then((workspace) => new Testbed({ ...shared, workspace, start: commit }));
      later.set(commit, testbed);
      return testbed;
    },
    base: () => testbeds.at(record.git.base ?? head),
    films: new Map(),
    mayOverlap,
    compare: (work) => oneAtATime(() => testbeds.head.apps.lease(work)),
  };
  const closeTestbeds = async (): Promise<void> => {
    closing.abort();
    for (const opened of await Promise.allSettled([testbeds.head, testbeds.working, ...later.values()])) {
      if (opened.status === "rejected") continue;
      const hosts = opened.value.blockedHosts();
      if (hosts.length > 0) warn(blockedHostsNote(hosts));
      await opened.value.apps.close();
    }
  };
  return { workspace, clean, testbeds, closeTestbeds };
}
