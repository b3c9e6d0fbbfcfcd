import { beforeEach, expect, test } from "@jest/globals";
import { answers, changesReadme, held, neverPlans } from "../support/scripts/index.ts";
import { shown } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario({ env: { ORCHESTRATE_OWNERS: "Acme" } });
beforeEach(() => s.model.script(answers()));

test("a label, in any case, leads to a reaction, a commit and a ready pull request, and labelling again continues it", async () => {
  const repo = s.repository();
  s.model.script(changesReadme());
  await repo.openIssue({ title: "Don't $(break) the greeting", body: null, labels: ["Orchestrate"] });
  await s.idle();

  expect(seen.endings()).toEqual(["success"]);
  expect(repo.reactions).toMatchObject([{ content: "eyes" }]);
  expect(repo.pulls).toMatchObject([{ branch: "orchestrate/1-dont-break-the-greeting", draft: false }]);
  expect(repo.file(repo.pull().branch, "README.md")).toContain("Welcome to the shop.");
  expect(seen.prompt()).toContain("Don't $(break) the greeting");

  s.model.script(changesReadme("Welcome in."));
  await repo.editIssue(1, { title: "A new title" });
  await repo.unlabel(1, "Orchestrate");
  await repo.label(1, "orchestrate");
  await s.idle();

  expect(repo.pulls).toHaveLength(1);
  expect(repo.commits(repo.pull().branch)).toHaveLength(2);
});

test("no bot starts a run: neither another one, nor the App by naming commands in its own comments", async () => {
  const repo = s.repository({ users: { "other[bot]": "write" } });
  await repo.openIssue();
  await repo.comment(1, "/orchestrate", { by: "other[bot]" });
  await repo.label(1, "orchestrate", { by: "other[bot]" });
  await repo.comment(1, "/orchestrate resume", { by: s.hub.botLogin });
  await s.idle();

  expect(seen.logged("Event stored")).toEqual([]);
  expect(repo.comments(1)).toHaveLength(2);
});

test("a command that is only shown or quoted starts nothing", async () => {
  const repo = s.repository();
  await repo.openIssue();
  for (const text of ["```\n/orchestrate\n```", "> /orchestrate", "/orchestrated", "Try /orchestrate"]) {
    await repo.comment(1, text);
  }
  await s.idle();

  expect(seen.calls()).toEqual([]);
  expect([repo.botComments(1), repo.reactions]).toEqual([[], []]);
});

test("outsiders, readers and triagers get no run, and one reply between them", async () => {
  const repo = s.repository({ private: false, users: { reader: "read", triager: "triage" } });
  await repo.openIssue({ by: "outsider", labels: ["orchestrate"] });
  await repo.comment(1, "/orchestrate", { by: "reader" });
  await repo.comment(1, "/orchestrate help", { by: "triager" });
  await repo.label(1, "orchestrate", { by: "triager" });
  await s.idle();

  expect([seen.calls(), seen.logged("Run queued"), repo.reactions]).toEqual([[], [], []]);
  expect(repo.botComments(1)).toMatchObject([{ body: expect.stringContaining("write access") }]);
});

test("an owner who is not listed is not served", async () => {
  const repo = s.repository({ owner: "strangers" });
  await repo.openIssue({ labels: ["orchestrate"] });
  await s.idle();

  expect([seen.calls(), repo.comments(1), repo.reactions]).toEqual([[], [], []]);
});

test("a label, its repeated delivery and a command are one run, on the text as it was when labelled", async () => {
  const repo = s.repository();
  const planner = held(answers().planner);
  s.model.script({ planner: planner.script });
  await repo.openIssue({ body: "The approved words.", by: "outsider" });
  await repo.label(1, "orchestrate");
  const { guid } = s.hub.deliveries.findLast(({ action }) => action === "labeled");
  await repo.editIssue(1, { body: "Words slipped in later.", by: "outsider" });
  await s.hub.redeliver(guid);
  await repo.comment(1, "/orchestrate");
  await s.eventsHandled();
  planner.release();
  await s.idle();
  await s.hub.redeliver(guid);
  await s.idle();

  expect(seen.endings()).toEqual(["unchanged"]);
  expect(seen.calls()).toHaveLength(1);
  expect(seen.prompt()).toContain("The approved words.");
  expect(seen.prompt()).not.toContain("slipped in");
  expect(repo.pulls).toEqual([]);
  expect(repo.botComments(1)).toMatchObject([{ body: expect.stringContaining("It is fine as it is.") }]);
});

test("status and cancel are answered during a run, and an untidy resume goes on with it", async () => {
  const repo = s.repository();
  s.model.script(neverPlans());
  await repo.openIssue();
  await repo.comment(1, "/orchestrate");
  await seen.asked();
  await repo.comment(1, "/orchestrate status");
  await s.eventsHandled();
  expect(repo.botComments(1).map(({ body }) => body)).toContainEqual(
    expect.stringContaining("(`feature`): **running**"),
  );

  await repo.comment(1, "/orchestrate cancel");
  await s.idle();
  expect(seen.endings()).toEqual(["cancelled"]);

  s.model.script(answers());
  await repo.comment(1, "Sorry.\r\nGo on:\r\n /Orchestrate\u00a0 Resume\r\n");
  await s.idle();
  expect(seen.endings()).toEqual(["cancelled", "unchanged"]);
  expect(new Set(seen.logged("Run ended").map(({ run }) => run)).size).toBe(1);
});

test.each([
  ["/orchestrate help", "`/orchestrate dismiss <id> [reason]`"],
  ["/orchestrate review --fxi", "There is no such option: `--fxi`"],
  ["/orchestrate review", "this issue has no open one"],
  ["/orchestrate resume", "no unfinished run"],
  ["/orchestrate approve", "No plan is waiting"],
  ["/orchestrate cancel", "Nothing is running"],
  ["/orchestrate dismiss f7", "There is no finding `F007`"],
])("%s gets one reply, without a model", async (command, reply) => {
  const repo = s.repository();
  await repo.openIssue();
  await repo.comment(1, command);
  await s.idle();

  expect(repo.botComments(1)).toMatchObject([{ body: expect.stringContaining(reply) }]);
  expect(seen.calls()).toEqual([]);
});

test("an empty repository gets one clear comment, and an archived one is left alone", async () => {
  const [empty, archived] = [s.repository({ files: undefined }), s.repository()];
  await empty.openIssue({ labels: ["orchestrate"] });
  await archived.openIssue();
  archived.archived = true;
  await archived.label(1, "orchestrate");
  await s.idle();

  expect(empty.botComments(1)).toMatchObject([{ body: expect.stringContaining("no commits yet") }]);
  expect(seen.logged("No run was started").map(({ reason }) => reason)).toEqual(expect.arrayContaining(["archived"]));
  expect(seen.logged("Run queued")).toEqual([]);
});

test("a branch named orchestrate leads to another name, and Re-run all checks does what Re-run does", async () => {
  const repo = s.repository();
  await repo.push("orchestrate", { "notes.txt": "mine" });
  s.model.script(changesReadme());
  await repo.openIssue({ title: "Greet", labels: ["orchestrate"] });
  await s.idle();
  expect(repo.pulls).toMatchObject([{ branch: "orchestrate-1-greet", draft: false }]);

  s.model.script(answers());
  await repo.rerunAllChecks({ check: await repo.passCheck(repo.pull().branch) });
  await repo.rerunAllChecks({ by: "outsider" });
  await s.idle();
  expect(seen.endings()).toEqual(["success"]);
  await repo.rerunAllChecks();
  await s.idle();
  expect(seen.endings()).toEqual(["success", "unchanged"]);
});

test("attached text files are read as people save them, and every other upload is named as unread", async () => {
  const repo = s.repository({ private: false });
  const long = `first line\n${"noise\n".repeat(9000)}TypeError: cart is undefined\n`;
  const links = [
    repo.attachFile("crash.log", Buffer.from(long)),
    repo.attachFile("powershell out.txt", Buffer.from("\ufeff\u001b[31mÉchec\u001b[0m\r\nat cart.js\r\n", "utf16le")),
    repo.attachFile("trace.zip", Buffer.from(`PK\u0003\u0004${"\0".repeat(40)}`)),
    s.repository().attachFile("private.log", Buffer.from("hidden")),
    repo.attachFile("fifth.log", Buffer.from("one too many")),
    `![](${repo.attach(Buffer.from("<svg/>"))})`,
    `\`${repo.attachFile("sample.log", Buffer.from("only quoted"))}\``,
    `${repo.url}/pull/1/files`,
  ];
  await repo.openIssue({ body: links.join("\n") });
  await repo.comment(1, "/orchestrate");
  await s.idle();

  expect(seen.prompt()).toMatch(/first line\n[\s\S]*\[34,039 characters .* left out\.\][\s\S]*cart is undefined/);
  expect(seen.prompt()).toContain("\nÉchec\nat cart.js\n</attachment>");
  expect(seen.prompt()).toMatch(/trace\.zip" could not be read: It is not a text file/);
  expect(seen.prompt()).not.toMatch(/one too many|only quoted|pull\/1\/files" could/);
  expect(shown(repo).status.match(/The agents did not .*/g)).toEqual([
    expect.stringContaining("It is not a PNG"),
    expect.stringMatching(/read all of .*crash\.log/),
    expect.stringContaining("trace.zip"),
    expect.stringMatching(/private\.log.*404\. Paste the part that matters/),
    expect.stringMatching(/fifth\.log.*Only the first 4 files/),
  ]);
});
