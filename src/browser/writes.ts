import type { Page } from "playwright";
import type { BrowserStep } from "../core/step.ts";

const ONLY_LOOKS: BrowserStep["action"][] = ["open", "expect", "hover", "resize"];
/** What the clients of Vite and Next.js send to their dev servers now and then. */
const KEEP_ALIVE = /^\{"(type|event)":"ping"/;

/** Watches what a page sends once a step has acted on it, to tell whether the server's data may have changed. */
export class WriteWatch {
  mayHaveWritten = false;
  #acted = false;
  #opening = false;

  watch(page: Page): void {
    const saw = (isWrite: boolean): void => {
      this.mayHaveWritten ||= isWrite && this.#acted;
    };
    page.context().on("request", (request) => {
      // Simple apps change data through plain links, such as /delete/3.
      const followsLink = request.isNavigationRequest() && !this.#opening;
      saw(followsLink || !/^(GET|HEAD|OPTIONS)$/.test(request.method()));
    });
    page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => saw(!KEEP_ALIVE.test(String(payload)))));
  }

  begin({ action }: BrowserStep): void {
    this.#acted ||= !ONLY_LOOKS.includes(action);
    this.#opening = action === "open";
  }
}
