import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { readModelSettings } from "../../src/config/operator/model-settings.ts";
import { createModelClient } from "../../src/model/client.ts";
import { localProject, TYPO_AGENTS } from "../cli/local-project.ts";
import { awsError, azureError, DUMMY, googleError, startClouds } from "../support/model/clouds.ts";
import { costing, say, shell, streamError } from "../support/model/index.ts";
import { listingLedger } from "../support/model/runtime.ts";

// clouds.full.test.ts runs this file.
if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("This file must not be able to reach a network");

const CLOUDS = ["bedrock", "vertex", "foundry"] as const;
const ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/team1";
const cleanEnv = { ...process.env };
let project: Awaited<ReturnType<typeof localProject>>;
let clouds: Awaited<ReturnType<typeof startClouds>>;
let elapsed: number;

beforeEach(async () => {
  elapsed = 0;
  project = await localProject({ ...TYPO_AGENTS, carpenter: costing(1000, say("Hello.")), "test of the": say("OK") });
  clouds = await startClouds(project.model, project.dir);
});
afterEach(async () => {
  await clouds.close();
  await project.close();
});

/** One call in this process. A key for Anthropic's own API is always set too, and must not be used. */
function caller(cloud: (typeof CLOUDS)[number], variables = {}, capUsd = 20) {
  const env = { HOME: project.dir, ANTHROPIC_API_KEY: "first-party-key", ...clouds.env[cloud], ...variables };
  process.env = { ...cleanEnv, ...Object.fromEntries(Object.entries(env).filter(([, value]) => value)) };
  const clock = {
    now: () => elapsed,
    async sleep(ms) {
      elapsed += ms;
    },
  };
  const ledger = listingLedger(capUsd);
  const messages = [{ role: "user", content: [{ type: "text", text: "Hello?" }] }];
  const base = { model: "opus", effort: "high", maxTokens: 128_000, sharedBlocks: [], tools: [] };
  const send = (request = {}) =>
    createModelClient(readModelSettings(process.env), clock).send(
      { ...base, system: "You are a carpenter.", messages, ...request },
      { ledger, signal: new AbortController().signal, onUsage() {} },
    );
  return { send, ledger };
}

const filesIn = (dir: string) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));

test.each(CLOUDS)("a run passes on %s, and no credential reaches its sandbox or its record", async (cloud) => {
  const look = shell(`echo looked; env; cat ${project.dir}/*.txt ${project.dir}/*.json`);
  project.model.script({ implementer: [look, ...TYPO_AGENTS.implementer] });

  const run = await project.json(["run", "Fix the typo"], { env: clouds.env[cloud] });

  expect(run).toMatchObject({ exit: 0, status: "success" });
  expect(project.git("show", `${run.branch}:README.md`)).toBe("Hello");
  expect(clouds.requests).toHaveLength(project.model.requests.length);
  const seen = project.model.requestsOf("implementer")[1].results[0].text;
  expect(seen).toMatch(/looked[\s\S]*PATH=/);
  expect(seen).not.toMatch(/AWS_|GOOGLE_|FOUNDRY|redacted|external_account/);
  expect([run.stderr, ...filesIn(join(project.dir, "data"))].join()).not.toContain("dummy-");
});

test.each([
  ["bedrock", "global.anthropic.claude-opus-5-5 answered on Amazon Bedrock in eu-west-1"],
  ["vertex", "claude-opus-5-5 answered on Google Vertex AI in global"],
  ["foundry", "claude-opus-5-5 answered on Microsoft Foundry"],
])("doctor tries %s, with its settings in a .env file", async (cloud, detail) => {
  const lines = Object.entries(clouds.env[cloud]).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(join(project.root, ".env"), lines.join(""));
  const noBrowser = { ORCHESTRATE_BROWSER: join(project.dir, "no-browser") };

  const { checks } = await project.json(["doctor"], { env: noBrowser });

  const models = checks.filter(({ name }) => name.startsWith("model"));
  expect(models).toMatchObject([{ status: "ok", detail }, { status: "ok" }, { status: "ok" }]);
});

describe("signing in", () => {
  const noAwsKeys = { AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "", AWS_SESSION_TOKEN: "" };
  const gateway = (name: string) => ({
    [`CLAUDE_CODE_SKIP_${name}_AUTH`]: "1",
    ANTHROPIC_AUTH_TOKEN: DUMMY.gatewayToken,
  });

  test.each([
    ["bedrock", { ...noAwsKeys, AWS_BEARER_TOKEN_BEDROCK: DUMMY.bedrockKey }],
    ["bedrock", { ...noAwsKeys, ...gateway("BEDROCK") }],
    ["vertex", { GOOGLE_APPLICATION_CREDENTIALS: "", ...gateway("VERTEX") }],
    ["foundry", { ANTHROPIC_FOUNDRY_API_KEY: "", ANTHROPIC_FOUNDRY_AUTH_TOKEN: DUMMY.entraToken }],
    ["foundry", { ANTHROPIC_FOUNDRY_API_KEY: "", ...gateway("FOUNDRY") }],
  ])("%s takes %j", async (cloud, variables) => {
    expect((await caller(cloud, variables).send()).content.at(-1).text).toBe("Hello.");
    expect(JSON.stringify(clouds.requests)).not.toContain("first-party-key");
  });

  test("bedrock takes a profile, and a wrong signature does not show the profile's session token", async () => {
    const profile = (name: string, secret: string) =>
      `[${name}]\naws_access_key_id=${DUMMY.awsKeyId}\naws_secret_access_key=${secret}\naws_session_token=${DUMMY.awsSession}\n`;
    mkdirSync(join(project.dir, ".aws"));
    writeFileSync(join(project.dir, ".aws/credentials"), profile("good", DUMMY.awsSecret) + profile("bad", "wrong"));
    const send = (AWS_PROFILE: string) => caller("bedrock", { ...noAwsKeys, AWS_PROFILE }).send();

    expect((await send("good")).stopReason).toBe("end_turn");
    const fault = await send("bad").catch((error) => error);
    expect(fault).toMatchObject({ code: "model-key", message: expect.stringMatching(/you provided\.\)\.$/) });
  });

  test.each([
    ["bedrock", "an unknown key id", () => ({ AWS_ACCESS_KEY_ID: "AKIAOTHER" }), "AWS_PROFILE"],
    ["bedrock", "a wrong API key", () => ({ AWS_BEARER_TOKEN_BEDROCK: "wrong-key" }), "AWS_BEARER_TOKEN_BEDROCK"],
    ["bedrock", "no credentials", () => noAwsKeys, "AWS_PROFILE"],
    [
      "vertex",
      "a refused token",
      () => ({ GOOGLE_APPLICATION_CREDENTIALS: clouds.googleCredentials("old") }),
      "gcloud",
    ],
    ["vertex", "no credentials", () => ({ GOOGLE_APPLICATION_CREDENTIALS: "" }), "GOOGLE_APPLICATION_CREDENTIALS"],
    ["vertex", "no region", () => ({ CLOUD_ML_REGION: "" }), "CLOUD_ML_REGION"],
    ["foundry", "a wrong key", () => ({ ANTHROPIC_FOUNDRY_API_KEY: "wrong-key" }), "ANTHROPIC_FOUNDRY_API_KEY"],
    ["foundry", "no key", () => ({ ANTHROPIC_FOUNDRY_API_KEY: "" }), "ANTHROPIC_FOUNDRY_API_KEY"],
    ["foundry", "no address", () => ({ ANTHROPIC_FOUNDRY_BASE_URL: "" }), "ANTHROPIC_FOUNDRY_RESOURCE"],
  ])("%s with %s stops the run at once, and names the fix", async (cloud, _, variables, fix) => {
    const { send, ledger } = caller(cloud, variables());
    await expect(send()).rejects.toMatchObject({
      code: "model-key",
      reach: "run",
      remedy: expect.stringContaining(fix),
    });
    expect([elapsed, await ledger.spentUsd()]).toEqual([0, 0]);
  });

  test("an outage of Google's token service is waited out", async () => {
    clouds.tokenErrors.push(...Array(5).fill({ status: 503, body: { error: "temporarily_unavailable" } }));
    expect((await caller("vertex").send()).stopReason).toBe("end_turn");
    expect(elapsed).toBeGreaterThan(0);
  });
});

describe("errors", () => {
  const frame = (type: string, message = "Try later.") => streamError({ reaches: "nothing", error: { type, message } });
  const fail = (error, times: number) =>
    error.blocks ? project.model.inject(error, { times }) : clouds.errors.push(...Array(times).fill(error));

  test.each([
    ["bedrock", awsError(429, "ThrottlingException", "Too many tokens, please wait before trying again.")],
    ["bedrock", awsError(400, "ServiceQuotaExceededException", "Your request exceeds the service quota.")],
    ["bedrock", awsError(424, "ModelErrorException", "The model failed to process the request.")],
    ["bedrock", frame("throttlingException")],
    ["bedrock", frame("modelStreamErrorException")],
    ["bedrock", frame("overloaded_error")],
    ["vertex", googleError(429, "RESOURCE_EXHAUSTED", "Quota exceeded.")],
    ["vertex", frame("overloaded_error")],
    ["foundry", azureError(429, "RateLimitReached", "Rate limit exceeded.")],
  ])("%s: eight in a row of case %# are waited out, and cost nothing", async (cloud, error) => {
    fail(error, 8);
    const { send, ledger } = caller(cloud);
    await send();
    expect(ledger.entries.map(({ charged }) => charged > 0)).toEqual([...Array(8).fill(false), true]);
  });

  test.each([
    ["bedrock", "model-key", "renew", awsError(403, "ExpiredTokenException", "The security token is expired")],
    ["bedrock", "model-forbidden", "bedrock:Invoke", awsError(403, "AccessDeniedException", "User is not authorized")],
    [
      "bedrock",
      "model-forbidden",
      "use case",
      awsError(404, "ResourceNotFoundException", "Model use case details have not been submitted"),
    ],
    [
      "bedrock",
      "context-full",
      "Split",
      awsError(400, "ValidationException", "Input is too long for requested model."),
    ],
    ["bedrock", "context-full", "Split", frame("validationException", "prompt is too long")],
    ["bedrock", "model-request-refused", "gateway", frame("validationException", "messages: bad")],
    [
      "vertex",
      "model-forbidden",
      "data sharing",
      googleError(403, "PERMISSION_DENIED", "Data sharing is not enabled."),
    ],
    [
      "vertex",
      "model-forbidden",
      "Model Garden",
      googleError(400, "FAILED_PRECONDITION", "Organization Policy constraint violated."),
    ],
    ["foundry", "model-forbidden", "Azure AI User", azureError(403, "PermissionDenied", "Public access is disabled.")],
  ])("%s: %s is not retried, and its fix says %j", async (cloud, code, fix, error) => {
    fail(error, 1);
    await expect(caller(cloud).send()).rejects.toMatchObject({ code, remedy: expect.stringContaining(fix) });
  });

  test.each([
    ["bedrock", { ORCHESTRATE_MODEL_OPUS: "anthropic.claude-opus-5-5" }, "inference profile"],
    ["bedrock", { ANTHROPIC_BEDROCK_REGION_PREFIX: "jp" }, "ANTHROPIC_BEDROCK_REGION_PREFIX"],
    ["vertex", { CLOUD_ML_REGION: "asia-east9" }, "CLOUD_ML_REGION"],
    ["foundry", { ORCHESTRATE_MODEL_OPUS: "claude-opus-5-6" }, "deployment's name"],
  ])("%s does not have the model of %j, which stops the run", async (cloud, variables, fix) => {
    const fault = { code: "model-not-found", reach: "run", remedy: expect.stringContaining(fix) };
    await expect(caller(cloud, variables).send()).rejects.toMatchObject(fault);
  });
});

test.each([
  ["bedrock", {}, 1],
  ["bedrock", { ANTHROPIC_BEDROCK_REGION_PREFIX: "eu" }, 1.1],
  ["bedrock", { ANTHROPIC_DEFAULT_OPUS_MODEL: ARN, ORCHESTRATE_MODEL_PRICES: `{"${ARN}": "claude-opus-5-5"}` }, 1.1],
  ["vertex", {}, 1],
  ["vertex", { CLOUD_ML_REGION: "europe-west1" }, 1.1],
  ["foundry", {}, 1.1],
  [
    "foundry",
    {
      ANTHROPIC_DEFAULT_OPUS_MODEL: "team-opus",
      ORCHESTRATE_MODEL_PRICES: '{"team-opus": {"input": 4, "output": 20}}',
    },
    1,
  ],
])("%s with %j costs %d times the list price, within the budget", async (cloud, variables, factor) => {
  project.model.script({ carpenter: costing(128_000, say("Hello.")) });
  const { send, ledger } = caller(cloud, variables, 1);
  await send();
  const { usage } = project.model.requests[0];
  const spent = await ledger.spentUsd();
  expect(spent * 1e6).toBeCloseTo(factor * (usage.input_tokens * 4 + usage.output_tokens * 20));
  expect([spent > 0.99, spent <= 1]).toEqual([true, true]);
});
