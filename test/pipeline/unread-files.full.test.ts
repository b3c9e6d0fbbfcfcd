import { expect, jest, test } from "@jest/globals";
import sharp from "sharp";
import { LIMITS } from "../../src/core/limits.ts";
import { Git } from "../../src/workspace/git.ts";
import { submit } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { README } from "../support/projects/index.ts";
import { advocate, lead } from "../support/scripts/index.ts";

const { seen, runPipeline } = usePipeline();

const review = (pull, findings = []) =>
  runPipeline(
    README,
    {
      "team-lead": lead(() => ({ verdict: "open" })),
      scanner: submit({ findings }),
      prosecutor: advocate(),
      defender: advocate(),
    },
    { words: "review", pull },
  );
const swarmOf = ({ record }) => record.stages.find(({ swarm }) => swarm).swarm;

test("source is read whatever git takes it for, and what is left out has its true name", async () => {
  const disguised = {
    "nul.js": "hidden('nul'); // \0\n",
    "wide.js": Buffer.from("\uFEFFhidden('wide');\n", "utf16le"),
    "marked.js": "hidden('marked');\n",
    "dist/app.min.js": "// @generated\nhidden('dist');\n",
    "code.png": "hidden('png');\n",
  };
  const run = await review({
    ...disguised,
    ".gitattributes": "marked.js binary linguist-generated\n",
    "logo.png": await sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } })
      .png()
      .toBuffer(),
    "yarn.lock": "# yarn\n",
  });
  expect(seen.prompt("scanner").match(/hidden\('\w+'\)/g)).toHaveLength(5);
  expect([run.record.status, swarmOf(run).unreadFiles]).toEqual(["success", []]);
  expect(run.swarm).toMatch(/Left out as pictures: .*logo\.png[\s\S]*Left out as lock files: .*yarn\.lock/);
});

test("a huge or binary file costs the source nothing, stays unread, and is not paid for on resume", async () => {
  const gitCalls = jest.spyOn(Git.prototype, "attempt");
  const run = await review({
    "a.js": "export const a = 1;\n",
    "data.csv": "1,2,3,4,5,6,7,8,9\n".repeat(850_000),
    "plugin.wasm": Buffer.from("\0asm\x01\0\0\0"),
    "z.js": "export const z = 1;\n",
  });
  const outputs = await Promise.all(gitCalls.mock.results.map(({ value }) => value));
  gitCalls.mockRestore();
  // Of the 15 MB, no more is ever loaded than it takes to see that the patch is over the limit.
  expect(Math.max(...outputs.map(({ stdout }) => stdout.length))).toBe(LIMITS.patchBytes);
  expect(swarmOf(run)).toMatchObject({
    unreadFiles: ["data.csv", "plugin.wasm"],
    scopes: ["a.js", "z.js"].map((file) => ({ files: [file], status: "answered" })),
  });
  expect(run.record).toMatchObject({
    status: "partial",
    reason: { remedy: expect.stringMatching(/^A person.*data\.csv/) },
  });
  const resumed = await run.next("resume");
  expect([resumed.record.status, seen.calls("scanner").length]).toEqual(["partial", 2]);
});

test("a true quote from a file that is not UTF-8 is kept", async () => {
  const charge = (file, quote) => ({
    title: `Wrong in ${file}`,
    severity: "minor",
    file,
    line: 1,
    quote,
    problem: "It is 1.",
    fix: "Use 2.",
  });
  const latin1 = Buffer.from("price('café', 1);\n", "latin1");
  const run = await review(
    { "a.js": latin1, "b.js": latin1, "c.js": Buffer.from("\uFEFFprice('café', 1);\n", "utf16le") },
    [
      charge("a.js", "price('caf\uFFFD', 1);"),
      charge("b.js", "price('café', 1);"),
      charge("c.js", "price('café', 1);"),
    ],
  );
  expect(swarmOf(run).unfounded).toBe(0);
  expect(run.record.stages.flatMap(({ findings }) => findings)).toHaveLength(3);
});
