import type { Page, Request } from "playwright";
import { withoutVolatileParts } from "./address.ts";

const ENDLESS = new Set(["eventsource", "websocket", "media", "ping"]);
const DATA = new Set(["fetch", "xhr", "other"]);
const MAX_ANSWERS_PER_PATH = 8;

/** The requests that a page is still waiting for. Streams, and repeats of an answered request, are not waited for. */
export class PendingRequests {
  readonly #open = new Map<Request, number>();
  /** Every request that has not ended, whether or not it is waited for. */
  readonly #unended = new Set<Request>();
  readonly #answered = new Set<string>();
  /** How often each path has answered, whatever the query. A path that answers often is being polled. */
  readonly #answersByPath = new Map<string, number>();
  readonly #longPolls = new Set<string>();
  readonly #page: Page;
  #refreshes = false;

  constructor(page: Page) {
    this.#page = page;
    page.on("request", (request) => {
      this.#unended.add(request);
      const repeats = DATA.has(request.resourceType()) && this.#isPoll(request);
      if (!repeats && !ENDLESS.has(request.resourceType())) this.#open.set(request, Date.now());
    });
    page.on("response", (response) => {
      const request = response.request();
      if (response.headers()["content-type"]?.includes("event-stream")) this.release(request);
      // The requests of a document that is being left may never report their end.
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) {
        for (const other of this.#open.keys()) if (other !== request) this.release(other);
        for (const other of this.#unended) if (other !== request) this.#unended.delete(other);
        this.#refreshes = "refresh" in response.headers();
        this.forgetAnswered();
      }
    });
    page.on("requestfinished", (request) => this.#end(request));
    page.on("requestfailed", (request) => {
      this.#unended.delete(request);
      if (request.failure()?.errorText === "net::ERR_ABORTED") this.release(request);
      else this.#end(request);
    });
  }

  /** A request for data that has been open for longer than `longPollMs` is taken for a long poll. */
  isBusy(longPollMs: number): boolean {
    const overdue = [...this.#open].filter(
      ([request, since]) => DATA.has(request.resourceType()) && Date.now() - since > longPollMs,
    );
    for (const [request] of overdue) this.#longPolls.add(identity(request));
    return overdue.length < this.#open.size;
  }

  /** Whether the server can still send something: on any open request, or through a `Refresh` header. */
  mayBringMore(): boolean {
    return this.#unended.size > 0 || this.#refreshes;
  }

  unanswered(): string[] {
    return [...this.#open.keys()].map((request) => request.url());
  }

  /** The addresses of unanswered scripts and style sheets from the page's own host. */
  ownCode(): string[] {
    const hostOf = (url: string): string | undefined => (URL.canParse(url) ? new URL(url).hostname : undefined);
    const code = [...this.#open.keys()].filter((request) => /^(script|stylesheet)$/.test(request.resourceType()));
    return code.map((request) => request.url()).filter((url) => hostOf(url) === hostOf(this.#page.url()));
  }

  release(request: Request): void {
    this.#open.delete(request);
  }

  /** Called after a user's action, when a repeated request is waited for again instead of being taken for a poll. */
  forgetAnswered(): void {
    this.#answered.clear();
    this.#answersByPath.clear();
  }

  #isPoll(request: Request): boolean {
    const asked = identity(request);
    return (
      this.#answered.has(asked) ||
      this.#longPolls.has(asked) ||
      (this.#answersByPath.get(pathOf(request)) ?? 0) >= MAX_ANSWERS_PER_PATH
    );
  }

  #end(request: Request): void {
    this.#unended.delete(request);
    if (!this.#open.delete(request)) return;
    this.#answered.add(identity(request));
    this.#answersByPath.set(pathOf(request), (this.#answersByPath.get(pathOf(request)) ?? 0) + 1);
  }
}

function pathOf(request: Request): string {
  return request
    .url()
    .slice(0, 1000)
    .replace(/\?.*|\d+/g, "");
}

function identity(request: Request): string {
  const body = request.postDataBuffer()?.toString("utf8", 0, 500) ?? "";
  return withoutVolatileParts(`${request.method()} ${request.url().slice(0, 1000)} ${body}`);
}
