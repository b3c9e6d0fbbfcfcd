import type { ConsoleMessage, Page, Request } from "playwright";

export type LogEntry =
  | { kind: "console"; level: string; text: string }
  | { kind: "exception"; text: string }
  | { kind: "request"; method: string; url: string; type: string; status?: number; failure?: string };

const MAX_ENTRIES = 300;
const MAX_TEXT = 1000;

/** What a page printed, threw and failed to load, in bounded memory. */
export class PageLog {
  #entries = new Map<string, LogEntry>();
  #plainMessages = 0;
  #dropped = 0;

  constructor(page: Page) {
    page.on("console", (message) => {
      const text = formatted(message).slice(0, MAX_TEXT);
      // Skip Chromium's console message for a failed request, which lacks the address.
      if (!text.startsWith("Failed to load resource")) this.add({ kind: "console", level: message.type(), text });
    });
    page.on("pageerror", (error) => {
      const text = error.name ? `${error.name}: ${error.message}` : error.message;
      this.add({ kind: "exception", text: text.slice(0, MAX_TEXT) });
    });
    page.on("response", (response) => {
      if (response.status() >= 400) this.add({ ...requestEntry(response.request()), status: response.status() });
    });
    page.on("requestfailed", (request) => {
      const failure = request.failure()?.errorText ?? "failed";
      if (failure !== "net::ERR_ABORTED") this.add({ ...requestEntry(request), failure });
    });
  }

  add(entry: LogEntry): void {
    const key = JSON.stringify(entry);
    if (this.#entries.has(key)) return;
    // Cap ordinary messages separately, so that they cannot crowd out errors.
    if (entry.kind === "console" && entry.level !== "error" && ++this.#plainMessages > MAX_ENTRIES / 3) return;
    if (this.#entries.size < MAX_ENTRIES) this.#entries.set(key, entry);
    else this.#dropped++;
  }

  /** How many distinct errors there have been since the last `take`. */
  errorCount(): number {
    const errors = [...this.#entries.values()].filter((entry) => entry.kind !== "console" || entry.level === "error");
    return errors.length + this.#dropped;
  }

  /** The distinct entries since the last call, and how many more did not fit. */
  take(): { entries: LogEntry[]; dropped: number } {
    const taken = { entries: [...this.#entries.values()], dropped: this.#dropped };
    this.#entries = new Map();
    this.#plainMessages = 0;
    this.#dropped = 0;
    return taken;
  }
}

/** Fills in format specifiers such as `%s`, as the browser's own console does. */
function formatted(message: ConsoleMessage): string {
  const [format = "", ...values] = message.args().map(String);
  if (!/%[csdifoO]/.test(format) || values.length === 0) return message.text();
  const filled = format.replace(/%[csdifoO]/g, (mark) => {
    const value = values.shift() ?? mark;
    return mark === "%c" ? "" : value;
  });
  return [filled, ...values].join(" ");
}

function requestEntry(request: Request): LogEntry & { kind: "request" } {
  return {
    kind: "request",
    method: request.method(),
    url: request.url().slice(0, MAX_TEXT),
    type: request.resourceType(),
  };
}

export function describeEntry(entry: LogEntry): string {
  if (entry.kind === "console") return `${entry.level}: ${entry.text}`;
  if (entry.kind === "exception") return `uncaught: ${entry.text}`;
  return `request: ${entry.method} ${entry.url} ${entry.status ? `gave ${entry.status}` : `failed (${entry.failure})`}`;
}
