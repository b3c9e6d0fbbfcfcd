import { createHmac } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

// A process of its own, so that the time that the stand-ins spend on the runs is not taken for the server's.

export interface Burst {
  url: string;
  secret: string;
  perSecond: number;
  deliveries: { guid: string; body: string }[];
}

export interface Answer {
  status: number;
  /** From when the delivery was due, however late the earlier answers were. */
  ms: number;
}

const [{ url, secret, perSecond, deliveries }]: Burst[] = await once(process, "message");
const start = performance.now() + 100;
const answers: Answer[] = await Promise.all(
  deliveries.map(async ({ guid, body }, index) => {
    const due = start + (index * 1000) / perSecond;
    await sleep(due - performance.now());
    const headers = {
      "content-type": "application/json",
      "x-github-delivery": guid,
      "x-github-event": "issue_comment",
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    // Each has a new connection.
    const [response] = await once(request(url, { method: "POST", headers, agent: false }).end(body), "response");
    await once(response.resume(), "end");
    return { status: response.statusCode, ms: performance.now() - due };
  }),
);
process.send(answers, () => process.disconnect());
