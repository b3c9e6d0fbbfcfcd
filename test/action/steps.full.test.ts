import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { parse } from "yaml";
import { orchestrate } from "../cli/command-line.ts";
import { ActionRunner, WORKFLOW } from "../support/action-runner.ts";
import { tempDir } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { README, settings } from "../support/projects/index.ts";
import { changesReadme, neverPlans } from "../support/scripts/index.ts";
import { CLI_ENTRY, projectPath } from "../support/server-process.ts";
import { shown } from "../support/shown.ts";
import { useStandIns } from "../support/use-scenario.ts";

const ACTION = parse(readFileSync(projectPath("action.yml"), "utf8"));
const { s, seen } = useStandIns(new ActionRunner(), {});

/** The part of GitHub's expressions that action.yml uses is JavaScript too, once the names are looked up. */
function evaluate(expression: string, context: object) {
  const lookUp = (path: string) => JSON.stringify(path.split(".").reduce((at, key) => at?.[key], context) ?? "");
  const code = expression.replace("always()", "true").replace(/\b(inputs|steps|github|runner|env)(\.[\w-]+)+/g, lookUp);
  return new Function(`return ${code}`)();
}
const fill = (text: string, context: object) =>
  text.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => evaluate(expression, context));

/**
 * Runs action.yml's steps as a runner does, in a fresh copy of the action. The programs that would change this machine
 * only note their arguments, and `npm run build` links the build that Jest has made.
 */
async function runAction(repo, given: object = {}, { during = undefined, hosted = true, ...options } = {}) {
  const job = s.startJob(repo, options);
  const actionPath = tempDir({ scripts: { symlink: projectPath("scripts") } });
  const noting = (name: string, rest = "") => ({
    executable: `#!/bin/sh\necho "${name} $*" >> ${job.disk}/calls\n${rest}`,
  });
  const bin = tempDir({
    npm: noting("npm", `[ "$*" != "run build" ] || ln -s ${dirname(dirname(CLI_ENTRY.at(-1)))} dist`),
    sudo: noting("sudo"),
    "apt-get": noting("apt-get"),
  });
  const base = { github: { token: job.token, run_attempt: "1" }, runner: { temp: job.disk }, env: {} };
  const defaults = Object.entries(ACTION.inputs).map(([name, input]) => [name, fill(input.default ?? "", base)]);
  const inputs = { ...Object.fromEntries(defaults), "anthropic-api-key": s.model.env.ANTHROPIC_API_KEY, ...given };
  const context = { ...base, inputs, steps: {} };
  const uploads = [];
  let hasFailed = false;
  for (const step of ACTION.runs.steps) {
    if ((hasFailed && !step.if.includes("always()")) || !evaluate(step.if, context)) continue;
    if (step.uses) {
      uploads.push(fill(step.with.path, context));
      continue;
    }
    const running = job.step(["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], {
      ANTHROPIC_API_KEY: undefined,
      GITHUB_ACTION_PATH: actionPath,
      PATH: step.id === "build" || step.id === "machine" ? `${bin}:${process.env.PATH}` : process.env.PATH,
      RUNNER_ENVIRONMENT: hosted ? "github-hosted" : "self-hosted",
      ...Object.fromEntries(Object.entries(step.env ?? {}).map(([name, value]) => [name, fill(value, context)])),
    });
    if (step.id === "run") await during?.(running);
    const { status, outputs, log } = await running.ended;
    context.steps[step.id] = { outputs, log, outcome: status === 0 ? "success" : "failure" };
    hasFailed ||= status !== 0;
  }
  job.complete();
  return {
    ran: Object.keys(context.steps),
    failures: Object.values(context.steps).filter(({ outcome }) => outcome === "failure"),
    outputs: Object.fromEntries(
      Object.entries(ACTION.outputs).map(([name, { value }]) => [name, fill(value, context)]),
    ),
    calls: existsSync(join(job.disk, "calls")) ? readFileSync(join(job.disk, "calls"), "utf8") : "",
    uploads,
  };
}

test("the workflow's two jobs queue a run and execute it, and only the second prepares the machine", async () => {
  const repo = s.repository({ files: { ...README, ...settings("labels:\n  Ship It: feature") } });
  s.model.script(changesReadme());
  await repo.openIssue({ labels: ["ship it"] });
  const event = s.lastEvent();
  const first = await runAction(repo, { run: "false" }, { event, permissions: WORKFLOW.jobs.event.permissions });

  expect(first).toMatchObject({ ran: ["filter", "build", "event"], failures: [], outputs: { thread: "1" } });
  expect(first.calls).toMatch(/^npm ci .*\nnpm run build\n$/);
  expect(seen.calls()).toEqual([]);

  const second = await runAction(repo, { thread: first.outputs.thread }, { event });

  expect(second).toMatchObject({ ran: ["build", "machine", "run"], failures: [] });
  expect(second.calls).toMatch(/sudo sysctl .*unprivileged_userns=0\n[\s\S]*sudo apparmor_parser -R .*userns-restrict/);
  expect(second.outputs).toMatchObject({ status: "success", "pull-request": `${repo.url}/pull/2` });
  expect(existsSync(join(second.uploads[0], second.outputs["run-id"], "index.html"))).toBe(true);
});

test("when the run's step is killed, the next one publishes the ending and counts the call that was cut off", async () => {
  const repo = s.repository();
  s.model.script(neverPlans());
  await repo.openIssue({ labels: ["orchestrate"] });
  const during = (step) => seen.asked().then(() => step.signal("SIGKILL"));
  const { ran, outputs, uploads, calls } = await runAction(repo, {}, { during, hosted: false });

  expect(ran).toEqual(["filter", "build", "event", "machine", "run", "finish"]);
  expect(calls).not.toMatch(/sysctl|apparmor/);
  expect(outputs.status).toBe("cancelled");
  expect(Number(outputs["cost-usd"])).toBeGreaterThan(0);
  expect(uploads).toHaveLength(1);
  expect(shown(repo).status).toMatch(/The job ended before the run did[\s\S]*\/orchestrate resume/);
});

test.each([
  ["another label", false, (repo) => repo.label(1, "bug")],
  ["a plain comment", false, (repo) => repo.comment(1, "Thanks")],
  ["a bot's command", false, (repo) => repo.comment(1, "/orchestrate", { by: "other[bot]" })],
  ["closing an issue without a run", false, (repo) => repo.close(1)],
  ["a review on a person's pull request", false, (repo) => repo.review(2, { body: "Fine" })],
  ["a new pull request", false, (repo) => repo.openPull({ branch: "other", files: { b: "b" } })],
  ["a command", true, (repo) => repo.comment(1, "Hello\n/Orchestrate help")],
  [
    "an inline command",
    true,
    (repo) => repo.review(2, { comments: [{ path: "a", line: 1, body: "/orchestrate help" }] }),
  ],
])("after %s, anything is installed: %s", async (_, installs, act) => {
  const repo = s.repository();
  await repo.openIssue();
  await repo.openPull({ branch: "topic", files: { a: "a\n" } });
  await act(repo);
  const { name, body } = s.hub.deliveries
    .map(({ event: name, body }) => ({ name, body }))
    .findLast(({ name }) => !name.endsWith("review_comment"));
  const { ran, failures } = await runAction(repo, {}, { event: { name, payload: JSON.parse(body) } });

  expect({ ran, failures }).toEqual({ ran: installs ? ["filter", "build", "event"] : ["filter"], failures: [] });
  expect([1, 2].flatMap(repo.botComments)).toHaveLength(installs ? 1 : 0);
});

test("with review.on_push, a push queues a review only of a pull request that has had one", async () => {
  const repo = s.repository({ files: { ...README, ...settings("review:\n  on_push: true") } });
  await repo.openPull({ branch: "topic", files: { a: "a\n" } });
  const afterPush = async (text: string) => {
    await repo.push("topic", { a: text });
    return runAction(repo, { run: "false" }, { event: s.lastEvent("pull_request") });
  };
  expect((await afterPush("b\n")).ran).toEqual(["filter"]);

  for (const words of ["review", "cancel"]) {
    await repo.comment(1, `/orchestrate ${words}`);
    await s.job(repo, {}, "--no-run");
  }
  expect(await afterPush("c\n")).toMatchObject({ failures: [], outputs: { thread: "1" } });
});

test("setup --action writes a workflow that uses only the action's inputs, and replaces no other", async () => {
  const root = tempDir({ "app/file": "" });
  git(root, "init");
  const path = join(root, ".github/workflows/orchestrate.yml");
  const written = await orchestrate(["setup", "--action", "acme/orchestrate@v1"], join(root, "app"));

  expect(written).toMatchObject({ status: 0, stdout: expect.stringContaining("ANTHROPIC_API_KEY") });
  const steps = Object.values(parse(readFileSync(path, "utf8")).jobs).flatMap((job) => job.steps);
  expect(steps.map(({ uses }) => uses)).toEqual(["acme/orchestrate@v1", "acme/orchestrate@v1"]);
  expect(Object.keys(ACTION.inputs)).toEqual(expect.arrayContaining(steps.flatMap((step) => Object.keys(step.with))));
  for (const [uses, message] of [
    ["acme/other@v2", "exists already"],
    ["acme: x", "not the address"],
  ]) {
    expect(await orchestrate(["setup", "--action", uses], root)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  }
  expect(readFileSync(path, "utf8")).toContain("acme/orchestrate@v1");
});
