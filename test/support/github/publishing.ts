import { rmSync } from "node:fs";
import type { PublisherOptions } from "../../../src/app/publish/attempt.ts";
import { createPublisher, type Publisher } from "../../../src/app/publish/publisher.ts";
import { createRedactor } from "../../../src/core/redact.ts";
import type { RunRecord } from "../../../src/core/run-record.ts";
import { GitHubApp } from "../../../src/github/app.ts";
import { tempDir } from "../folders.ts";
import type { RepositorySettings } from "./repository-state.ts";
import type { GitHubStandIn } from "./stand-in.ts";

const NEVER_MS = 2 ** 30;

/** A repository with one issue, and publishers for it that share a state as a run's attempts do. */
export async function publishing(hub: GitHubStandIn, settings: RepositorySettings = {}) {
  const workDir = tempDir();
  const repo = hub.createRepository({ name: workDir.slice(-6), files: { "README.md": "Shop\n" }, ...settings });
  const issue = await repo.openIssue({ title: "Discount codes" });
  const github = new GitHubApp(hub.credentials);
  const publishers: Publisher[] = [];
  const store = { state: undefined, pulls: [], errors: [] };
  hub.requests.length = 0;

  const publisher = (overrides: Partial<PublisherOptions> = {}) => {
    const created = createPublisher({
      github,
      repository: repo.address,
      thread: issue.number,
      issueNumber: issue.number,
      requester: "maintainer",
      blobs: { get: async (hash) => Buffer.from(`picture ${hash}`), put: () => Promise.reject(new Error("Read-only")) },
      redact: createRedactor(["s3cret_*value"]),
      hostEnv: { PATH: process.env.PATH },
      workDir,
      guard: async () => {},
      loadState: async () => store.state,
      saveState: async (state) => void Object.assign(store, { state }),
      onPullRequest: async (number) => void store.pulls.push(number),
      onError: (error) => void store.errors.push(error),
      intervalMs: NEVER_MS,
      ...overrides,
    });
    publishers.push(created);
    return created;
  };

  /** Puts a commit on the run's branch, and tells the record. */
  const push = async (record: RunRecord, subject = "Do the work") => {
    const sha = await repo.push(
      record.git.branch,
      { "work.txt": `${subject}\n` },
      { message: subject, by: hub.botLogin },
    );
    Object.assign(record.git, { base: repo.head("main"), head: sha, pushed: sha });
    record.commits.push({ sha, subject, stage: "backend" });
    return record;
  };

  const close = async () => {
    await Promise.all(publishers.map((each) => each.close()));
    rmSync(workDir, { recursive: true, force: true });
  };
  return { repo, client: github.repository(repo.address), store, publisher, push, close };
}

export type Publishing = Awaited<ReturnType<typeof publishing>>;
