import pLimit from "p-limit";
import { z } from "zod";
import { type Blobs, blobMissing, blobOf } from "../../core/blobs.ts";
import { Fault } from "../../core/fault.ts";
import { mapStrings, parseJson } from "../../core/json.ts";
import { pictureType } from "../../core/picture-type.ts";
import type { Redact } from "../../core/redact.ts";
import { wait } from "../../core/time.ts";
import type { Entry, ObjectStore } from "../../workspace/object-store.ts";
import { readBlob, storeFile } from "../../workspace/side-ref.ts";
import { fetchRef, pushRef } from "../../workspace/transport.ts";
import type { Remote } from "../../workspace/workspace.ts";
import { storedRunSchema, threadSchema } from "../thread-store.ts";

const STATE_FILE = "thread.json";
const ATTEMPTS = 10;
/** Code writes these fields, and a later job must read them as they were, even if a secret is an ordinary word. */
const STRUCTURAL_FIELDS = "id key runId pipeline status kind cause branch baseBranch defaultBranch checkpointRef".split(
  " ",
);

const runSchema = storedRunSchema.extend({
  /** The job that is executing the run, with the id of its workflow run. */
  holder: z.object({ workflowRun: z.number().optional() }).optional(),
  /** The publisher's state, and the `endedAt` of the last ending that reached GitHub whole. */
  published: z.unknown().optional(),
  publishedEnding: z.string().optional(),
});
export type RefRun = z.infer<typeof runSchema>;

/** Later jobs may run a later release, so fields may only be added. */
const stateSchema = z.object({
  thread: threadSchema,
  runs: z.array(runSchema),
  triggers: z.array(z.object({ key: z.string(), runId: z.string(), queued: z.boolean(), at: z.number() })),
});
export type ThreadState = z.infer<typeof stateSchema>;

export interface RefAccess {
  objects: ObjectStore;
  remote: Remote;
  redact: Redact;
}

/**
 * One thread in `refs/orchestrate/threads/NUMBER`: a file with its state, and its blobs. A push that does not build on
 * the ref's tip is refused, which makes each update atomic among jobs.
 */
export class ThreadRef implements Blobs {
  /** As last fetched or pushed. Undefined when the repository has no such ref. */
  state: ThreadState | undefined;
  readonly #access: RefAccess;
  readonly #ref: string;
  readonly #oneAtATime = pLimit(1);
  /** The blobs that this process has put. Each update pushes those that the ref lacks. */
  readonly #blobs = new Map<string, Entry>();
  #tip: string | undefined;

  constructor(access: RefAccess, number: number) {
    this.#access = access;
    this.#ref = `refs/orchestrate/threads/${number}`;
  }

  refresh(): Promise<void> {
    return this.#oneAtATime(() => this.#fetch());
  }

  /** Applies `change` to a copy of the state and pushes that. If another job has pushed meanwhile, it starts again. */
  update<Result>(change: (state: ThreadState) => Promise<Result> | Result): Promise<Result> {
    return this.#oneAtATime(async () => {
      for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
        if (!this.state) throw new Error(`There is no thread in ${this.#ref}`);
        const state = structuredClone(this.state);
        const result = await change(state);
        if (JSON.stringify(state) === JSON.stringify(this.state) || (await this.#push(state))) return result;
        await wait(Math.random() * 100 * attempt);
        await this.#fetch();
      }
      throw new Fault("push-contended", `${this.#ref} moved during each of ${ATTEMPTS} tries to save.`, "Try again.");
    });
  }

  async put(content: Uint8Array | string): Promise<string> {
    const given = Buffer.from(content);
    const json = pictureType(given) ? undefined : parseJson(given);
    const text = json === undefined && typeof content === "string" ? this.#access.redact(content) : undefined;
    const { bytes, hash } = blobOf(json === undefined ? (text ?? given) : this.#redactedJson(json));
    if (!this.#blobs.has(hash)) this.#blobs.set(hash, await storeFile(this.#access.objects, `blobs/${hash}`, bytes));
    return hash;
  }

  async get(hash: string): Promise<Buffer> {
    const name = this.#blobs.get(hash)?.id ?? `${this.#tip}:blobs/${hash}`;
    const bytes = await readBlob(this.#access.objects, name);
    if (bytes) return bytes;
    throw blobMissing(hash);
  }

  async #fetch(): Promise<void> {
    const { objects, remote } = this.#access;
    const tip = await fetchRef(objects.git, remote, this.#ref, this.#ref);
    if (tip && tip !== this.#tip) {
      const bytes = await readBlob(objects, `${tip}:${STATE_FILE}`);
      const remedy = `To start this thread afresh, run \`git push origin :${this.#ref}\`.`;
      const { data } = stateSchema.safeParse(bytes && parseJson(bytes));
      if (!data) throw new Fault("thread-damaged", `${this.#ref} does not hold a thread's state.`, remedy);
      this.state = data;
    }
    this.#tip = tip ?? this.#tip;
  }

  /** False when the ref has moved on. */
  async #push(state: ThreadState): Promise<boolean> {
    const { objects, remote } = this.#access;
    const file = await storeFile(objects, STATE_FILE, Buffer.from(this.#redactedJson(state, STRUCTURAL_FIELDS)));
    const before = this.#tip ? await objects.treeOf(this.#tip) : objects.emptyTree;
    const tree = await objects.edit(before, [file, ...this.#blobs.values()]);
    const commit = await objects.commit(tree, this.#tip ? [this.#tip] : [], "Save the thread");
    const result = await pushRef(objects.git, remote, commit, this.#ref);
    if (result.kind === "refused") {
      const remedy =
        "Give the job `contents: write`. On a fork's pull request, ask in a comment: other events get a read-only token.";
      throw new Fault("push-refused", `The push to ${this.#ref} was refused: ${result.message}`, remedy, {
        reach: "run",
      });
    }
    if (result.kind === "pushed") [this.#tip, this.state] = [commit, state];
    return result.kind === "pushed";
  }

  /** Whoever can read the repository can read the ref. Each string is redacted alone, so that the JSON stays valid. */
  #redactedJson(value: unknown, except: readonly string[] = []): string {
    return JSON.stringify(
      mapStrings(value, (text, name) => (except.includes(name) ? text : this.#access.redact(text))),
    );
  }
}
