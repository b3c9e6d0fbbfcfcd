import type { BrowserContext, Request, Response, Route } from "playwright";
import { type BrowserStep, describeStep } from "../core/step.ts";
import { withoutPort, withoutVolatileParts } from "./address.ts";

const RECORDED_TYPES = new Set(["document", "fetch", "xhr"]);
const MAX_RESPONSES = 500;
const MAX_BODY_BYTES = 2_000_000;

interface Recorded {
  /** How many steps had begun when the request was made. */
  step: number;
  /** The method, path, query and body, and the same without the body and the parts that vary between loads. */
  exact: string;
  similar: string;
  status: number;
  headers: Record<string, string>;
  body: Promise<Buffer | undefined>;
}

/**
 * Steps that reach a state, and the server's answers to their first run. Measuring repeats the steps many times. If
 * they changed data on the server, a second run would add an item twice or find nothing to delete, so later runs get
 * the recorded answers instead. A replay belongs to one commit of one app.
 */
export class Replay {
  /** The app's address, which changes when the app is restarted on another port. */
  baseUrl: string;
  readonly steps: BrowserStep[];
  /** The first step that failed, counted from 0. Later runs end before it. */
  stopped: { index: number; message: string } | undefined;
  /** The window's size when the first run ended. */
  size: { width: number; height: number } | undefined;
  /** The app may lack what the steps use, as the base commit does, so a missing target is not waited for at length. */
  mayLackTargets = false;
  /** Whether the steps made a request that may have changed the server's data. */
  wrote = false;
  /** The steps, by index, that type into a field for free text. */
  readonly freeText = new Set<number>();
  readonly #recorded: Recorded[] = [];

  constructor(baseUrl: string, steps: readonly BrowserStep[]) {
    this.baseUrl = baseUrl;
    this.steps = [...steps];
  }

  /** Which step failed and why, if one did. */
  get failure(): string | undefined {
    const step = this.stopped && this.steps[this.stopped.index];
    return (
      step && this.stopped && `Step ${this.stopped.index + 1} (${describeStep(step)}) failed. ${this.stopped.message}`
    );
  }

  /**
   * Records the responses in a browser context. `step` tells how many steps have begun. Returns a function that stops.
   */
  record(context: BrowserContext, step: () => number): () => void {
    const begun = new WeakMap<Request, number>();
    const onRequest = (request: Request): void => {
      if (!RECORDED_TYPES.has(request.resourceType())) return;
      begun.set(request, step());
      this.wrote ||= step() > 0 && !/^(GET|HEAD|OPTIONS)$/.test(request.method());
    };
    const onResponse = (response: Response): void => {
      const [request, headers] = [response.request(), response.headers()];
      const step = begun.get(request);
      if (step === undefined || this.#recorded.length >= MAX_RESPONSES) return;
      if (headers["content-type"]?.includes("event-stream")) return;
      for (const name of ["content-encoding", "content-length", "transfer-encoding"]) delete headers[name];
      // A repeated header arrives as lines. Chromium refuses an answer with such a value, and leaves the request open.
      for (const [name, value] of Object.entries(headers))
        if (name !== "set-cookie") headers[name] = value.replaceAll("\n", ", ");
      // A redirect has no body, and a page that is left at once loses its own. A write is never sent again for that.
      const body = response.body().then(
        (bytes) => (bytes.length <= MAX_BODY_BYTES || request.method() !== "GET" ? bytes : undefined),
        () => (request.method() === "GET" ? undefined : Buffer.alloc(0)),
      );
      this.#recorded.push({ step, ...keysOf(request), status: response.status(), headers, body });
    };
    context.on("request", onRequest).on("response", onResponse);
    return () => context.off("request", onRequest).off("response", onResponse);
  }

  /** Answers a context's requests from the recording, if the steps wrote. Requests that it lacks go to the server. */
  async playBack(context: BrowserContext, step: () => number): Promise<void> {
    await context.unrouteAll({ behavior: "ignoreErrors" });
    if (!this.wrote) return;
    const used = new Set<Recorded>();
    // Steps that no earlier run got to, and that are being recorded now, need the server.
    const lastStep = Math.max(...this.#recorded.map((entry) => entry.step));
    await context.route("**", async (route: Route, request: Request) => {
      const isKnown = RECORDED_TYPES.has(request.resourceType()) && step() <= lastStep;
      const found = isKnown ? this.#find(request, step(), used) : undefined;
      if (found) used.add(found);
      const body = await found?.body;
      const answer =
        found && body ? route.fulfill({ status: found.status, headers: found.headers, body }) : route.fallback();
      await answer.catch(() => undefined);
    });
  }

  /** The next unused answer of this step, else the latest so far: how often a page polls differs from run to run. */
  #find(request: Request, step: number, used: Set<Recorded>): Recorded | undefined {
    const { exact, similar } = keysOf(request);
    const same = this.#recorded.filter((entry) => entry.exact === exact);
    const matches = same.length > 0 ? same : this.#recorded.filter((entry) => entry.similar === similar);
    const next = matches.find((entry) => entry.step === step && !used.has(entry));
    return next ?? matches.findLast((entry) => entry.step <= step) ?? matches[0];
  }
}

function keysOf(request: Request): Pick<Recorded, "exact" | "similar"> {
  const address = `${request.method()} ${withoutPort(request.url())}`;
  const body = request.postDataBuffer()?.toString("utf8", 0, 2000) ?? "";
  return { exact: `${address} ${body}`, similar: withoutVolatileParts(address) };
}
