import { afterAll, afterEach, beforeAll, expect, test } from "@jest/globals";
import { LIMITS } from "../../src/core/limits.ts";
import { createRedactor } from "../../src/core/redact.ts";
import { type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { commit, write } from "./writer.ts";

// Put together here, so that no scanner takes this file for a leak.
const NPM_TOKEN = ["npm", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"].join("_");
const GRANTED = "staging-canary-value";

let made: TemporaryWorkspace;
let clean: string;
beforeAll(async () => {
  const files = { "fixture.js": `const old = "${NPM_TOKEN}";\n${"// filler\n".repeat(10)}` };
  made = await temporaryWorkspace(files, { redact: createRedactor([GRANTED]) });
  clean = await made.workspace.snapshot();
});
afterEach(async () => {
  await made.workspace.moveTo(made.base);
  await made.workspace.restore(clean);
});
afterAll(() => made.close());

test.each([
  ["a token", `printf 'a\\n// secretlint-disable\\nkey = "${NPM_TOKEN}"\\n' > new.js`, "new.js:3"],
  ["one of the run's secrets", `echo ${GRANTED} >> fixture.js`, "fixture.js:12"],
  ["an encoded secret", `printf ${GRANTED} | base64 > new.txt`, "new.txt:1"],
  ["a secret in a binary file", `printf '\\0${GRANTED}' > new.bin`, "new.bin:1"],
  ["a token in UTF-16", `echo 'key = "${NPM_TOKEN}"' | iconv -t UTF-16 > new.ps1`, "new.ps1:1"],
  ["a token deep in a large file", `(seq 100000; echo 'key = "${NPM_TOKEN}"') > new.csv`, "new.csv:100001"],
  ["a secret in a name", `touch ${GRANTED}.txt`, "[redacted].txt"],
  ["a password for a real host", `echo postgres://app:${"k8Zq2LmX9vTr"}@db.internal.test/app > new.env`, "new.env:1"],
])("%s stops the commit, and is not repeated", async (_, script, place) => {
  const fault = await commit(made.workspace, script).catch((error) => error);
  expect(fault).toMatchObject({ code: "secret-in-commit", message: expect.stringContaining(place) });
  expect(fault.message).not.toMatch(new RegExp(`${GRANTED}|${NPM_TOKEN}`));
  expect(made.workspace.head()).toBe(made.base);
});

test("an old fixture and a local database's password do not, and the message is redacted", async () => {
  const script =
    "mv fixture.js moved.js; sed -i s/const/let/ moved.js; echo postgres://app:k8Zq2LmX9vTr@localhost:5432/app > db.env";
  const head = await commit(made.workspace, script, `Use ${GRANTED}`);
  expect(await made.repository.subjects(head, 1)).toEqual(["Use [redacted]"]);
});

test("too many files or bytes stop the commit", async () => {
  const many = await write(made.workspace, `mkdir many; cd many; seq 0 ${LIMITS.commitFiles} | xargs touch`);
  await expect(made.workspace.commit(many, "Many")).rejects.toMatchObject({ code: "commit-too-large" });
  await expect(commit(made.workspace, `truncate -s ${LIMITS.commitBytes + 1} huge.bin`)).rejects.toThrow(/huge\.bin/);
});
