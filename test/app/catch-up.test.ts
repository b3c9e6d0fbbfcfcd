import { expect, test } from "@jest/globals";
import { pino } from "pino";
import { catchUpOnDeliveries } from "../../src/app/catch-up.ts";

test("a delivery that is missed while the server runs is asked for again, unless it was stored after all", async () => {
  const stop = new AbortController();
  const passes = [[], [], ["stored", "missed"]];
  const asked = [];
  const github = {
    missedDeliveries: async () => passes.shift().map((guid) => ({ id: guid, guid, event: "issues" })),
    async redeliver(id) {
      asked.push(id);
      stop.abort();
    },
  };
  const queues = { hasEvent: async (guid) => guid === "stored" };
  await catchUpOnDeliveries({ github, queues, log: pino({ enabled: false }), stopping: stop.signal }, 1);

  expect(asked).toEqual(["missed"]);
});
