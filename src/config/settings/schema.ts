import { posix } from "node:path";
import { z } from "zod";
import { SEVERITIES } from "../../core/finding.ts";
import { LIMITS } from "../../core/limits.ts";
import { TOOLS } from "../../toolchain/table.ts";
import { DATABASE_KINDS } from "../../toolchain/toolchain.ts";
import { toRange } from "../detection/versions.ts";
import { amount, choice, commaList, count, flag, list, text, textMap, toBoolean } from "../parsing/fields.ts";
import { writtenStepSchema } from "./steps.ts";

export const DEFAULT_BUDGET_USD = 20;

const command = z.preprocess(
  (value) => (toBoolean(value) === false || value === "" || value === "none" ? false : value),
  z.union([z.literal(false), list(text)], {
    error: 'must be a command, a list of commands, or false. Put quotes around a command that holds ": ".',
  }),
);

const reviewer = text
  .regex(
    /^@?[\w.-]+(\/[\w.-]+|\[bot\])?$/,
    "must hold logins or teams, such as octocat or acme/web, with commas between.",
  )
  .transform((name) => name.replace(/^@/, ""));

const directory = text
  .transform((path) => posix.normalize(path.replaceAll("\\", "/")).replace(/(?<=.)\/$/, ""))
  .refine(
    (path) => !/^(\/|\.\.(\/|$)|[a-z]:)/i.test(path),
    "must be a folder inside the repository, such as apps/web.",
  );

const address = text
  .transform((url) => (url.includes("://") ? url : `http://${url}`))
  .refine(
    (url) => /^https?:\/\/[^/]/.test(url) && URL.canParse(url),
    "must be an address, such as http://localhost:3000.",
  );

const route = text.transform((path) => (/^([/*]|https?:)/.test(path) ? path : `/${path}`));

const view = z.preprocess(
  (value) => (typeof value === "string" ? { route: value } : value),
  z.strictObject({
    route: route.describe("The path to open."),
    name: text.optional().describe("What the state is called in reports."),
    steps: list(writtenStepSchema).default([]).describe("Browser steps that reach the state to review."),
  }),
);

const ignoreRule = z
  .strictObject({
    rule: text.optional().describe("A rule of the inspector, such as overlap or a11y/color-contrast."),
    route: route.optional().describe("Only on this route."),
    selector: text.optional().describe("Only for elements that this CSS selector matches."),
  })
  .refine((entry) => Object.keys(entry).length > 0, "has an empty entry. Give it a rule, a route or a selector.");

/** A list that `false` or `none` empties. */
function orNone<Item>(items: z.ZodType<Item[]>): z.ZodType<Item[]> {
  return z.preprocess((value) => (toBoolean(value) === false || value === "none" ? [] : value), items);
}

const DATABASE_SPELLINGS: Readonly<Record<string, string>> = { postgresql: "postgres", mongo: "mongodb" };
const database = z.preprocess(
  (value) => DATABASE_SPELLINGS[String(value).trim().toLowerCase()] ?? value,
  choice(DATABASE_KINDS),
);

const proxyTarget = z
  .union([text, z.int()])
  .transform((target) => String(target).replace(/^(http:\/\/)?(localhost|127\.0\.0\.1)?:/, ""))
  .refine(
    (target) => /^\d+(\/\S*)?$/.test(target) && Number.parseInt(target, 10) < 65_536,
    "must be a port, such as 3000, or an address on localhost.",
  );

const version = z
  .union([text, z.number()])
  .transform((written) => toRange(String(written)) ?? "")
  .refine((range) => range !== "", 'must be a version, such as 22, or a range, such as ">=3.12".');

const commands = z.strictObject({
  install: command.optional().describe("Installs the dependencies."),
  check: command.optional().describe("Type checks, linters and the build."),
  test: command.optional().describe("Runs the tests once."),
  dev: command.optional().describe("Starts the app. The commands of a list run together."),
});

const app = z.strictObject({
  directory: directory.prefault(".").describe("The folder in which commands are detected and run."),
  url: address.optional().describe("The app's address, when it cannot be read from its output or its port."),
  env: textMap
    .default({})
    .describe("Test values for the app's environment. They can name the operator's test secrets."),
  env_file: flag.optional().describe("Copy .env.example to .env. The default is true unless env is set."),
  databases: orNone(commaList(database))
    .optional()
    .describe("Databases to start, empty. They are detected unless set."),
  seed: orNone(list(text)).optional().describe("Commands that add sample data for the app, after setup."),
  proxy: z
    .record(z.string().regex(/^\//, "must have paths that start with /."), proxyTarget)
    .optional()
    .describe("For each path, the port of the server that answers it. Other paths go to the server with the pages."),
  services: list(text).default([]).describe("Processes that keep running beside the app, such as a database."),
  setup: list(text).default([]).describe("Commands run in order before the app starts, such as migrations."),
  login: list(writtenStepSchema).default([]).describe("Browser steps that log in."),
  routes: commaList(view).default([]).describe("Routes and views to review, beside those that the plan names."),
  start_timeout_seconds: count(1, 3600).prefault(120).describe("How long the app may take to start."),
});

const tests = z.strictObject({
  junit: text
    .transform((path) => path.replaceAll("\\", "/"))
    .refine((path) => !/^(\/|~|[a-z]:)/i.test(path), "must be a path from app.directory, such as reports/*.xml.")
    .optional()
    .describe("A file, folder or glob of the JUnit XML that the test command writes, from app.directory."),
  mutants: count(0, 10).prefault(10).describe("The most mutants to try on the changed lines."),
  mutation_seconds: count(1, 7200).prefault(120).describe("How long each checkout may spend on mutants."),
  standing_seconds: count(0, 7200).prefault(180).describe("How long the standing checks may take on each commit."),
});

const swarm = z.strictObject({
  scanners: count(1, 16).prefault(3).describe("Scanners that read the change in parallel."),
  scanner_timeout_seconds: count(1, 3600).prefault(120).describe("How long one scanner may take."),
  debate_rounds: count(1, LIMITS.debateRounds).prefault(LIMITS.debateRounds).describe("The most rounds of debate."),
});

const review = z.strictObject({
  auto: flag.prefault(false).describe("Review a writer's pull request when it becomes ready or gets the review label."),
  label: text.default("orchestrate-review").describe("The label that asks for a review."),
  on_push: flag.prefault(false).describe("Review what a writer pushes to a pull request that has been reviewed."),
});

/** `.github/orchestrate.yml`. */
export const settingsSchema = z.strictObject({
  label: text.default("orchestrate").describe("The label that starts a run."),
  labels: z.record(z.string(), text).default({}).describe("Further labels, each with the pipeline that it starts."),
  budget_usd: amount
    .optional()
    .describe(`The most that one run may spend, in US dollars. The default is ${DEFAULT_BUDGET_USD}.`),
  max_fix_loops: count(0, LIMITS.fixRounds).prefault(LIMITS.fixRounds).describe("Fix rounds per stage."),
  blocking_severity: choice(SEVERITIES).prefault("major").describe("Findings at or above this must be fixed."),
  approve_plan: flag.prefault(false).describe("Wait for approval of the plan before any code is written."),
  fix_ci: flag.prefault(true).describe("Fix the repository's failing checks on the bot's pull requests."),
  setup_agent: flag.prefault(true).describe("Have an agent propose settings when detection gives none that work."),
  reviewers: commaList(reviewer).default([]).describe("People and teams whose review is requested."),
  protected_paths: list(text).default([]).describe("Globs whose changes are never committed."),
  max_parallel_stages: count(1, 16).prefault(4).describe("Stages of one run that work at once."),
  command_timeout_seconds: count(1, 7200).prefault(600).describe("How long one command may take."),
  commands: commands.prefault({}).describe("Each is detected unless it is set. Use false for none."),
  tools: z
    .strictObject(Object.fromEntries(TOOLS.map(({ name }) => [name, version.optional()])))
    .optional()
    .describe("The version of each tool to supply. They are detected unless set."),
  models: z.record(z.string(), text).default({}).describe("A model, by alias or id, for each agent named."),
  app: app.prefault({}).describe("How to get the app running."),
  ui: z
    .strictObject({ ignore: list(ignoreRule).default([]).describe("Measured findings to leave out.") })
    .prefault({})
    .describe("The UI review."),
  tests: tests.prefault({}).describe("How test results are read, and how new tests are tried."),
  swarm: swarm.prefault({}).describe("The scanners and their debate."),
  review: review.prefault({}).describe("Reviews of people's pull requests."),
});
export type SettingsFile = z.infer<typeof settingsSchema>;
