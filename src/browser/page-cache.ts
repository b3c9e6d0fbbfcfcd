import type { Page, Request } from "playwright";
import { sha256 } from "../core/digest.ts";
import { withoutPort } from "./address.ts";
import { hasUsedSocket } from "./in-page/main-world.ts";
import { describeState } from "./in-page/steps.ts";
import type { Tab } from "./tab.ts";

/** Reading more bodies than this would take about as long as measuring again. */
const MAX_RESPONSES = 1000;
/** At each start Vite gives its own client a new token, and its packages a new version, also inside source maps. */
const DEV_CLIENT = /\/@vite\/client$/;
const PER_START = /\?v=[\da-f]{8}\b|\/\/# sourceMappingURL=data:application\/json;base64,[\w+/=]*\s*$/g;
const NOT_MODIFIED = 304;
const HEADERS = ["content-type", "content-security-policy", "location"];

/**
 * Results of work on a page, by all that the browser received for it. A commit that changes no byte of a page, such as
 * most fixes to a server or a test, then costs one load of it.
 */
export class PageCache {
  readonly #results: Map<string, unknown>;
  /** A digest of each answer, or undefined for one that could not be read. */
  readonly #answers: Promise<string | undefined>[] = [];
  readonly #answered = new Set<string>();
  /** The requests that are open, or have failed. */
  readonly #unanswered = new Set<Request>();

  /** Watches `page` from before its first load. `results` is shared by all the pages of a run. */
  constructor(page: Page, results: Map<string, unknown>) {
    this.#results = results;
    page.on("request", (request) => this.#unanswered.add(request));
    page.on("requestfinished", (request) => {
      this.#unanswered.delete(request);
      if (request.existingResponse()?.status() === NOT_MODIFIED && this.#answered.has(addressOf(request))) return;
      this.#answered.add(addressOf(request));
      if (this.#answers.length < MAX_RESPONSES) this.#answers.push(this.#digestOf(request));
    });
  }

  /** Does the work on the loaded page, unless it was done before with the same inputs, state and bytes. */
  async once<T>(tab: Tab, inputs: unknown, work: () => Promise<T>): Promise<T> {
    const received = await this.#received(tab);
    if (!received) return work();
    const key = sha256(JSON.stringify([inputs, await tab.call(describeState), received]));
    if (this.#results.has(key)) return this.#results.get(key) as T;
    const errors = tab.log.errorCount();
    const result = await work();
    // What the page fetches only at another width, or on hover, could differ next time without showing in the key. An
    // error that it logs there would seem to be gone.
    if ((await this.#received(tab)) === received && tab.log.errorCount() === errors) this.#results.set(key, result);
    return result;
  }

  /** Undefined if some of it is unknown, as with a socket or a stream. */
  async #received(tab: Tab): Promise<string | undefined> {
    if (await tab.guard(tab.page.evaluate(hasUsedSocket).catch(() => true))) return undefined;
    const unanswered = [...this.#unanswered].filter((request) => !this.#answered.has(addressOf(request)));
    const answers = await tab.guard(Promise.all(this.#answers));
    if (answers.length >= MAX_RESPONSES || answers.includes(undefined)) return undefined;
    if (unanswered.some((request) => request.existingResponse())) return undefined;
    return [...new Set([...answers, ...unanswered.map(addressOf)])].sort().join();
  }

  /** Packages are large, so an answer that the server calls immutable is read once. */
  #digestOf(request: Request): Promise<string | undefined> {
    const { etag, "cache-control": caching = "" } = request.existingResponse()?.headers() ?? {};
    if (!etag || !caching.includes("immutable")) return digestOf(request);
    const key = `${request.url()} ${etag}`;
    if (!this.#results.has(key)) this.#results.set(key, digestOf(request));
    return this.#results.get(key) as Promise<string | undefined>;
  }
}

function addressOf(request: Request): string {
  return `${request.method()} ${withoutPort(request.url()).replace(PER_START, "")}`;
}

async function digestOf(request: Request): Promise<string | undefined> {
  const [address, response] = [addressOf(request), request.existingResponse()];
  if (!response) return undefined;
  const hasBody = !DEV_CLIENT.test(address) && !response.headers().location;
  const body = hasBody ? await response.body().catch(() => undefined) : Buffer.alloc(0);
  const facts = [address, response.status(), ...HEADERS.map((name) => response.headers()[name])];
  return body && sha256(facts.join("\n") + body.toString("latin1").replace(PER_START, ""));
}
