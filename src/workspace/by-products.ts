import type { EntryChange } from "./object-store.ts";

/** Remembers what test runs did to files, so that their reports and caches can be told from a writer's work. */
export class ByProducts {
  /** For each path, the contents that it went through in a row with nothing but test runs changing it. */
  readonly #histories = new Map<string, string[]>();

  record(changes: readonly EntryChange[]): void {
    for (const { path, id, before } of changes) {
      const history = this.#histories.get(path);
      this.#histories.set(path, [...(history?.at(-1) === before.id ? history : [before.id]), id]);
    }
  }

  /** Whether test runs alone account for a change. */
  explain({ path, id, before }: EntryChange): boolean {
    const history = this.#histories.get(path);
    return history !== undefined && history.at(-1) === id && history.includes(before.id);
  }
}
