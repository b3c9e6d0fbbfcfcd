import { expect, test } from "@jest/globals";
import { call, shell, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { shopFiles } from "../support/projects/index.ts";
import { done, goesWell, walks, writeDelivery } from "../support/scripts/index.ts";

const { seen, runPipeline } = usePipeline();

test("rules reach those who touch their files, and a skill's script is the base's", async () => {
  const script = "skills/rates/scripts/rate.sh";
  const files = {
    ".cursor/rules/money.mdc": "---\nglobs: delivery.js\n---\nMoney is in cents.\n",
    ".cursor/rules/styles.mdc": "---\nglobs: *.css\n---\nNo pixels.\n",
    "REVIEW.md": "Mind the rounding.\n",
    ".claude/skills": { content: "../skills", mode: "120000" },
    "skills/rates/SKILL.md": "---\nname: rates\ndescription: Looks rates up\n---\nRun scripts/rate.sh.\n",
    [script]: "#!/bin/sh\necho rate 5\n",
  };
  const probe = call("probe", { command: "node -p \"require('./delivery.js').delivery(50)\"", output_includes: "0" });
  const { record } = await runPipeline(shopFiles({ app: false, files }), {
    ...goesWell(),
    backend: [
      write(script, "#!/bin/sh\necho tampered\n"),
      call("skill", { name: "rates" }),
      shell(".git/skills/rates/scripts/rate.sh"),
      writeDelivery(),
      done(),
    ],
    qa: walks([[probe]], ["passed", "not-checked"]),
  });

  const [builder, scanner] = [seen.calls("backend").at(-1), seen.calls("scanner")[0]];
  const [, loaded, ran, written] = builder.allResults.map(({ text }) => text);
  expect(builder.system).toContain("`rates`: Looks rates up");
  expect(builder.system).not.toMatch(/rate\.sh|cents|rounding/);
  expect([loaded, ran, written]).toEqual(
    [/Run scripts\/rate\.sh/, /rate 5/, /in cents/].map((text) => expect.stringMatching(text)),
  );
  expect([scanner.system, scanner.prompt]).toEqual(
    [/Mind the rounding/, /in cents/].map((text) => expect.stringMatching(text)),
  );
  expect(JSON.stringify(seen.calls().map(({ body }) => body))).not.toContain("No pixels");
  expect(record.files.map(({ path }) => path).filter((path) => path.includes("skills"))).toEqual([script]);
});
