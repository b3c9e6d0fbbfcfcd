import { readFileSync } from "node:fs";
import { parse } from "yaml";
import type { RepositoryState } from "./repository-state.ts";

const manifest = parse(readFileSync(new URL("../../../app.yml", import.meta.url), "utf8"));

export const APP = {
  id: 4242,
  installationId: 77,
  slug: "orchestrate",
  login: "orchestrate[bot]",
  permissions: manifest.default_permissions as Record<string, string>,
  events: manifest.default_events as string[],
};

export const WORKFLOW_LOGIN = "github-actions[bot]";

/** An answer other than success, thrown by a route. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: unknown[] | undefined;

  constructor(status: number, message: string, errors?: unknown[]) {
    super(message);
    this.status = status;
    this.errors = errors;
  }
}

export const invalid = (message: string) => new Refusal(422, "Validation Failed", [{ code: "custom", message }]);

export function found<T>(thing: T | undefined): T {
  if (thing === undefined) throw new Refusal(404, "Not Found");
  return thing;
}

/** What all parts of the stand-in share. */
export class World {
  url = "";
  apiUrl = "";
  installed = true;
  permissions = APP.permissions;
  /** The ids of the workflow runs that are under way, and of those that have completed. */
  readonly workflowRuns = new Map<number, "in_progress" | "completed">();
  readonly repositories: RepositoryState[] = [];
  /** What GitHub does not know, or what the App must never do. A test asserts that there are none. */
  readonly violations: string[] = [];
  /** Attached pictures and job logs, by the path that serves them. */
  readonly downloads = new Map<string, Buffer>();
  /** What browsers posted to register an App. */
  readonly manifests: { manifest: Record<string, unknown>; organization?: string; code: string; used: boolean }[] = [];
  readonly #userIds = new Map<string, number>();
  readonly #watchers = new Set<() => void>();
  // Real ids no longer fit in 32 bits.
  #lastId = 5_000_000_000;

  nextId(): number {
    return ++this.#lastId;
  }

  userId(login: string): number {
    if (!this.#userIds.has(login)) this.#userIds.set(login, 1000 + this.#userIds.size);
    return this.#userIds.get(login);
  }

  repository(owner: string, name: string): RepositoryState | undefined {
    return this.repositories.find((repo) => repo.fullName.toLowerCase() === `${owner}/${name}`.toLowerCase());
  }

  violation(text: string): void {
    this.violations.push(text);
    this.changed();
  }

  changed(): void {
    for (const wake of [...this.#watchers]) wake();
  }

  /** Gives the predicate's first truthy value. It is asked again after each change, and a throw means "not yet". */
  async until<T>(predicate: () => T | Promise<T>, ceilingMs = 280_000): Promise<NonNullable<T>> {
    let wake: () => void;
    let expired = false;
    let lastError = "";
    const watcher = () => wake();
    const ceiling = setTimeout(() => {
      expired = true;
      wake();
    }, ceilingMs).unref();
    this.#watchers.add(watcher);
    try {
      while (!expired) {
        const change = new Promise<void>((resolve) => {
          wake = resolve;
        });
        if (this.violations.length > 0) throw new Error(`The App broke GitHub's rules:\n${this.violations.join("\n")}`);
        try {
          const value = await predicate();
          if (value) return value;
        } catch (error) {
          lastError = `\nIt threw: ${error.message}`;
        }
        await change;
      }
      const said = this.repositories.flatMap((repo) => repo.comments.map((comment) => comment.body.slice(0, 1500)));
      throw new Error(`Never true: ${predicate}${lastError}\nComments:\n${said.join("\n---\n")}`);
    } finally {
      clearTimeout(ceiling);
      this.#watchers.delete(watcher);
    }
  }
}
