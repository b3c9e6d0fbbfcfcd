import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { request } from "node:http";
import { now } from "./records.ts";
import { APP, found, type World } from "./world.ts";

export interface Delivery {
  /** Digits. Real ones are beyond what a number holds. */
  id: string;
  guid: string;
  event: string;
  action: string;
  body: string;
  redelivery: boolean;
  /** 0 when nothing answered. */
  status: number;
  deliveredAt: string;
}

const HUNG_RECEIVER_MS = 120_000;

/** Signs and sends webhooks, one after another. As on GitHub, one that fails is logged and not sent again. */
export class Webhooks {
  url: string | undefined;
  readonly secret = randomBytes(20).toString("hex");
  readonly log: Delivery[] = [];
  readonly #world: World;
  readonly #closing = new AbortController();
  #queue: Promise<void> = Promise.resolve();

  constructor(world: World) {
    this.#world = world;
  }

  send(event: string, payload: { action: string } & Record<string, unknown>): void {
    // An App that may write checks gets `check_suite` without subscribing to it.
    const subscribed = this.#world.installed && [...APP.events, "check_suite"].includes(event);
    if (!subscribed && !event.startsWith("installation")) return;
    const body = JSON.stringify({ installation: { id: APP.installationId }, ...payload });
    this.#enqueue({ guid: randomUUID(), event, action: payload.action, body, redelivery: false });
  }

  redeliver(idOrGuid: string): void {
    this.#enqueue({ ...found(this.log.find(({ id, guid }) => [id, guid].includes(idOrGuid))), redelivery: true });
  }

  /** Resolves when everything sent so far has been answered, or has failed. */
  settled(): Promise<void> {
    return this.#queue;
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#queue;
  }

  #enqueue(delivery: Omit<Delivery, "id" | "status" | "deliveredAt">): void {
    const { url } = this;
    this.#queue = this.#queue.then(async () => {
      const status = url === undefined || this.#closing.signal.aborted ? 0 : await this.#post(url, delivery);
      this.log.push({ ...delivery, id: String(2n ** 61n + BigInt(this.log.length + 1)), status, deliveredAt: now() });
      this.#world.changed();
    });
  }

  #post(url: string, { guid, event, body }: Pick<Delivery, "guid" | "event" | "body">): Promise<number> {
    const headers = {
      "content-type": "application/json",
      "user-agent": "GitHub-Hookshot/stand-in",
      "x-github-delivery": guid,
      "x-github-event": event,
      "x-hub-signature-256": `sha256=${createHmac("sha256", this.secret).update(body).digest("hex")}`,
    };
    return new Promise((resolve) => {
      const options = {
        method: "POST",
        headers,
        agent: false,
        timeout: HUNG_RECEIVER_MS,
        signal: this.#closing.signal,
      };
      const sent = request(url, options, (response) => resolve(response.resume().statusCode));
      sent.on("timeout", () => sent.destroy(new Error("No answer")));
      sent.on("error", () => resolve(0));
      sent.end(body);
    });
  }
}
