import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { command, request } from "../support/commands.ts";
import { tempDir } from "../support/folders.ts";
import { page, pipelineFile, README, SETTINGS } from "../support/projects/index.ts";
import { builds, changesReadme, done, held, passesReviews, plansGreeting, writes } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const SIGNER = { name: "Release key", email: "release@example.com" };

const keys = tempDir();

const { s, seen } = useScenario(() => {
  const key = join(keys, "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  writeFileSync(join(keys, "signers"), `${SIGNER.email} ${readFileSync(`${key}.pub`)}`);
  return {
    // Every token is in its last minutes from the start, as one is an hour into a run.
    github: { apiPrefix: "/api/v3", tokenLifetimeMs: 240_000 },
    env: {
      GITHUB_SERVER_URL: undefined,
      ORCHESTRATE_SIGNING_KEY: key,
      ORCHESTRATE_SIGNING_NAME: SIGNER.name,
      ORCHESTRATE_SIGNING_EMAIL: SIGNER.email,
    },
  };
});

test("on Enterprise Server, a run outlives its tokens, signs its commits, and links only to its own host", async () => {
  const repo = s.repository({ files: { ...README, [SETTINGS]: "commands:\n  test: sh test.sh", "test.sh": "true\n" } });
  repo.requireSignatures(join(keys, "signers"));
  const sketch = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  const tester = held(builds("Test it", writes({ "test.sh": "true\ngrep Welcome greeting.txt\n" })));
  s.model.script({
    ...passesReviews("grep Welcome greeting.txt", ["greeting.txt", "test.sh", "theirs.txt"]),
    planner: plansGreeting({ size: "normal" }),
    implementer: builds("Greet", writes({ "greeting.txt": "Welcome\n" })),
    test: tester.script,
  });
  await repo.openIssue({ title: "Greet", body: `![A sketch](${repo.attach(sketch)})`, labels: ["orchestrate"] });
  await seen.asked("test");
  const { branch } = await s.until(() => repo.pulls[0]);
  expect([repo.file(branch, "greeting.txt"), repo.pull().draft]).toEqual(["Welcome\n", true]);

  s.hub.expireTokens();
  await repo.push(branch, { "theirs.txt": "Hello" }, { message: "Their push" });
  tester.release();
  await s.idle();
  await repo.push("main", { "base.txt": "" });
  await command(s, repo, 2, "update");

  expect([seen.endings(), repo.pull().draft]).toEqual([["success", "success"], false]);
  expect(seen.calls("planner")[0].images).toHaveLength(1);
  const trusting = ["-c", `gpg.ssh.allowedSignersFile=${join(keys, "signers")}`];
  const log = ["log", "--reverse", "--format=%G? %cn: %s", `main..${branch}`];
  expect(repo.state.git.text([...trusting, ...log]).split("\n")).toEqual([
    "G Release key: Greet",
    "N maintainer: Their push",
    "G Release key: Test it",
    `G Release key: Merge main into ${branch}`,
  ]);

  const texts = [repo.pull().body, ...[1, 2].flatMap((number) => repo.botComments(number)).map(({ body }) => body)];
  const addresses = texts.join("\n").match(/https?:\/\/[^\s)"]+/g);
  expect(addresses.length).toBeGreaterThan(5);
  expect(addresses.filter((address) => !address.startsWith(`${repo.url}/`))).toEqual([]);
  const apiCalls = s.hub.requests.filter(({ route }) => /^(issues|pulls|checks|graphql)\//.test(route));
  expect(new Set(apiCalls.map(({ path }) => /^\/\w+\/\w+/.exec(path)[0]))).toEqual(
    new Set(["/api/v3", "/api/graphql"]),
  );
});

test("the UI review's pictures are on the server's own web address", async () => {
  const looks =
    "stages:\n  - { name: build, role: frontend }\n  - { name: look, role: ui-review, depends_on: [build] }";
  const repo = s.repository({ files: { "index.html": page(""), "style.css": "", [pipelineFile("looks")]: looks } });
  s.model.script({
    frontend: [writes({ "index.html": page("<p>Two for one</p>") }), done()],
    "ui-review": done("It is fine."),
  });
  await request(s, repo, "run looks");

  const pictures = repo.botComments(2).flatMap(({ body }) => body.match(/https?:[^\s)"]+\.png[^\s)"]*/g) ?? []);
  expect(pictures.length).toBeGreaterThan(1);
  for (const address of pictures) {
    expect(address.startsWith(`${repo.url}/blob/`)).toBe(true);
    expect(await sharp(await (await fetch(address)).arrayBuffer()).metadata()).toMatchObject({ format: "png" });
  }
});

test("a rule that requires signatures refuses a key that it does not know, which is explained, and the work is kept", async () => {
  const repo = s.repository();
  writeFileSync(join(keys, "nobody"), "");
  repo.requireSignatures(join(keys, "nobody"));
  s.model.script(changesReadme());
  await request(s, repo);
  expect(repo.pulls).toEqual([]);
  expect(statusOf(repo, 1)).toMatch(/^### Partial[\s\S]*signing key[\s\S]*must have verified signatures/);

  seen.reset();
  repo.requireSignatures(join(keys, "signers"));
  await command(s, repo, 1, "resume");
  expect([seen.endings(), seen.calls(), repo.pulls.length]).toEqual([["success"], [], 1]);
});
