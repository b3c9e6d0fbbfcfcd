import { call, type Reply, type Script, submit } from "../model/index.ts";
import { answerAfter, done } from "./building.ts";

// Scripts for the UI reviewer, for gates and for QA.

export const reviews = (extra = {}) => done("It looks right.", extra);

/** Loading `fetch` would take Node several times as long as all the rest. */
export const probesApi = (path: string, expected: string) =>
  call("probe", {
    command: `node -e "http.get(process.env.APP_URL + '${path}', (answer) => answer.pipe(process.stdout))"`,
    output_includes: expected,
  });

/** QA's turns: each list of steps is recorded for the next criterion, and `statuses` is what it then reports. */
export const walks = (steps: Reply[][], statuses: string[], extra = {}) =>
  answerAfter(
    steps.flatMap((own, index) => [call("criterion", { number: index + 1 }), ...own]),
    done("The criteria were walked.", {
      criteria: statuses.map((status, index) => ({ number: index + 1, status, note: `Seen as ${status}.`, ...extra })),
    }),
  );

/** QA checks the first criterion with that command, and the swarm finds nothing in those files. */
export const passesReviews = (command: string, files: string[]): Record<string, Script> => ({
  qa: walks([[call("probe", { command, output_includes: "" })]], ["passed", "not-checked"]),
  "team-lead": submit({ scopes: [{ lens: "correctness", focus: "All of it", files }] }),
  scanner: submit({ findings: [] }),
});
