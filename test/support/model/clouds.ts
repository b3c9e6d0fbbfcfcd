import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import type { ModelStandIn } from "./server.ts";

/** Dummy credentials. Only these stand-ins take them. */
export const DUMMY = {
  awsKeyId: "AKIADUMMYDUMMYDUMMY0",
  awsSecret: "dummy-aws-secret",
  awsSession: "dummy-aws-session-token",
  bedrockKey: "dummy-bedrock-key",
  workloadToken: "dummy-workload-token",
  googleToken: "dummy-google-access-token",
  foundryKey: "dummy-foundry-key",
  entraToken: "dummy-entra-token",
  gatewayToken: "dummy-gateway-token",
};

/** An error as a cloud sends it. */
export interface CloudError {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

export const awsError = (status: number, type: string, message: string): CloudError => ({
  status,
  headers: { "x-amzn-errortype": `${type}:http://internal.amazon.com/coral/com.amazon.bedrock/` },
  body: { message },
});
/** A streaming method wraps its error in a list. */
export const googleError = (code: number, status: string, message: string): CloudError => ({
  status: code,
  body: [{ error: { code, message, status } }],
});
export const azureError = (status: number, code: string, message: string): CloudError => ({
  status,
  body: { error: { code, message } },
});

interface Incoming {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
}

/** Gives the request as Anthropic's own API would get it, or throws the cloud's error. */
type Door = (request: Incoming) => { model: string; version: string; body: object };

const sha256 = (data: string) => createHash("sha256").update(data).digest("hex");

/** Checks AWS's Signature Version 4 from its specification, with none of the code that made it. */
function checkSignature({ path, headers, raw }: Incoming): void {
  const form = /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, keyId, scope, signed, signature] = form.exec(headers.authorization ?? "") ?? [];
  if (keyId !== DUMMY.awsKeyId) {
    throw awsError(403, "UnrecognizedClientException", "The security token included in the request is invalid.");
  }
  const lines = signed.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonicalPath = path.split("/").map(encodeURIComponent).join("/");
  const canonical = ["POST", canonicalPath, "", lines.join(""), signed, sha256(raw)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(canonical)].join("\n");
  const expected = [scope.slice(0, 8), "eu-west-1", "bedrock", "aws4_request", toSign].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${DUMMY.awsSecret}`),
  );
  if (signature === expected.toString("hex")) return;
  const message = `The request signature we calculated does not match the signature you provided.\n\nThe Canonical String for this request should have been\n'${canonical}'`;
  throw awsError(403, "InvalidSignatureException", message);
}

const bearerOf = ({ authorization }: IncomingHttpHeaders) => /^Bearer (.*)/.exec(authorization ?? "")?.[1];

const bedrock: Door = (request) => {
  const key = bearerOf(request.headers);
  if (key === undefined) checkSignature(request);
  else if (![DUMMY.bedrockKey, DUMMY.gatewayToken].includes(key)) {
    throw awsError(403, "AccessDeniedException", "Authentication failed: Please make sure your API Key is valid.");
  }
  const id = decodeURIComponent(/^\/model\/([^/]+)\/invoke-with-response-stream$/.exec(request.path)?.[1] ?? "");
  if (id.startsWith("anthropic.")) {
    throw awsError(
      400,
      "ValidationException",
      `Invocation of model ID ${id} with on-demand throughput isn't supported.`,
    );
  }
  const model = id.endsWith(":application-inference-profile/team1")
    ? "claude-opus-5-5"
    : /^(?:global|eu)\.anthropic\.(claude-[\w-]+)$/.exec(id)?.[1];
  if (!model) throw awsError(400, "ValidationException", "The provided model identifier is invalid.");
  const { anthropic_version: version, ...body } = JSON.parse(request.raw);
  if ("model" in body || "stream" in body) throw awsError(400, "ValidationException", "Extra inputs are not permitted");
  return { model, version, body: { ...body, stream: true } };
};

const vertex: Door = ({ path, headers, raw }) => {
  if (![DUMMY.googleToken, DUMMY.gatewayToken].includes(bearerOf(headers))) {
    throw googleError(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.");
  }
  const route =
    /^\/v1\/projects\/([^/]+)\/locations\/(?:global|europe-west1)\/publishers\/anthropic\/models\/(claude-[\w-]+):streamRawPredict$/;
  const [, project, model] = route.exec(path) ?? [];
  if (!model)
    throw googleError(404, "NOT_FOUND", "Publisher Model was not found or your project does not have access.");
  if (project !== "shop-project")
    throw googleError(403, "PERMISSION_DENIED", `Permission denied on project ${project}.`);
  const { anthropic_version: version, ...body } = JSON.parse(raw);
  if ("model" in body) throw googleError(400, "INVALID_ARGUMENT", "model: Extra inputs are not permitted");
  return { model, version, body };
};

const foundry: Door = ({ path, headers, raw }) => {
  const key = headers["x-api-key"];
  if (key ? key !== DUMMY.foundryKey : ![DUMMY.entraToken, DUMMY.gatewayToken].includes(bearerOf(headers))) {
    throw azureError(401, "401", "Access denied due to invalid subscription key or wrong API endpoint.");
  }
  if (path !== "/anthropic/v1/messages") throw azureError(404, "404", "Resource not found");
  const { model: deployment, ...body } = JSON.parse(raw);
  const model = deployment === "team-opus" ? "claude-opus-5-5" : /^claude-\w+-5-5$/.exec(deployment)?.[0];
  if (!model) throw azureError(404, "DeploymentNotFound", "The API deployment for this resource does not exist.");
  return { model, version: String(headers["anthropic-version"]), body };
};

/** One message of AWS's binary event stream: two lengths and their checksum, headers, the payload and a checksum. */
function awsFrame(headers: Record<string, string>, payload: object): Buffer {
  const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const head = Buffer.concat(
    Object.entries({ ...headers, ":content-type": "application/json" }).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([uint32(16 + head.length + body.length), uint32(head.length)]);
  const message = Buffer.concat([prelude, uint32(crc32(prelude)), head, body]);
  return Buffer.concat([message, uint32(crc32(message))]);
}

function toAwsFrame(data: string): Buffer {
  const { error } = JSON.parse(data);
  if (!error)
    return awsFrame(
      { ":message-type": "event", ":event-type": "chunk" },
      { bytes: Buffer.from(data).toString("base64") },
    );
  const type = error.type === "overloaded_error" ? "serviceUnavailableException" : error.type;
  return awsFrame({ ":message-type": "exception", ":exception-type": type }, { message: error.message });
}

/** The three clouds' paths, sign-in and stream framing on loopback, in front of the model stand-in. */
export async function startClouds(model: ModelStandIn, dir: string) {
  /** Answers that are given in place of the next requests. `/token` has its own. */
  const errors: CloudError[] = [];
  const tokenErrors: CloudError[] = [];
  const requests: Incoming[] = [];

  /** Google's security token service, which exchanges a workload's token for an access token. */
  function exchangeToken({ raw }: Incoming, response: ServerResponse): void {
    if (tokenErrors.length > 0) throw tokenErrors.shift();
    if (new URLSearchParams(raw).get("subject_token") !== DUMMY.workloadToken) {
      throw { status: 400, body: { error: "invalid_grant", error_description: "The token is not valid." } };
    }
    const granted = { access_token: DUMMY.googleToken, token_type: "Bearer", expires_in: 3600 };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(granted));
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const cloud = incoming.url.split("/")[1];
    const request = { path: incoming.url, headers: incoming.headers, raw: await text(incoming) };
    if (cloud === "token") return exchangeToken(request, response);
    const door = { model: bedrock, v1: vertex, anthropic: foundry }[cloud];
    if (!door) throw new Error(`No route ${incoming.url}`);
    requests.push(request);
    const { model: name, version, body } = door(request);
    if (errors.length > 0) throw errors.shift();
    const answer = await fetch(`${model.url}/v1/messages`, {
      method: "POST",
      headers: { authorization: `Bearer ${model.settings.apiKey}`, ...(version && { "anthropic-version": version }) },
      body: JSON.stringify({ ...body, model: name }),
    });
    if (!answer.ok) throw { status: answer.status, body: await answer.json() };
    // Only Anthropic's own API is known to say where a reply ran.
    const events = (await answer.text()).replace(/,"inference_geo":"\w+"/, "");
    if (door !== bedrock) return void response.writeHead(200, { "content-type": "text/event-stream" }).end(events);
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    response.end(Buffer.concat(events.match(/(?<=^data: ).*/gm).map(toAwsFrame)));
  }

  const server = createServer((request, response) =>
    serve(request, response).catch((error) => {
      if (!error.status) model.failures.push(`A cloud's stand-in failed: ${error.stack}`);
      response.writeHead(error.status ?? 400, { "content-type": "application/json", ...error.headers });
      response.end(JSON.stringify(error.body));
    }),
  );
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;

  /** Writes the credentials file of workload identity federation, and gives its path. */
  function googleCredentials(token = DUMMY.workloadToken): string {
    const [tokenFile, file] = [join(dir, `${sha256(token)}.txt`), join(dir, `${sha256(token)}.json`)];
    writeFileSync(tokenFile, token);
    const credentials = {
      type: "external_account",
      audience: "//iam.googleapis.com/locations/global/workforcePools/pool/providers/provider",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `http://${host}/token`,
      credential_source: { file: tokenFile },
    };
    writeFileSync(file, JSON.stringify(credentials));
    return file;
  }

  // Both libraries are also told that there is no metadata server to ask.
  const env = {
    bedrock: {
      CLAUDE_CODE_USE_BEDROCK: "1",
      ANTHROPIC_BEDROCK_BASE_URL: `http://${host}`,
      AWS_REGION: "eu-west-1",
      AWS_ACCESS_KEY_ID: DUMMY.awsKeyId,
      AWS_SECRET_ACCESS_KEY: DUMMY.awsSecret,
      AWS_SESSION_TOKEN: DUMMY.awsSession,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    vertex: {
      CLAUDE_CODE_USE_VERTEX: "1",
      ANTHROPIC_VERTEX_BASE_URL: `http://${host}/v1`,
      ANTHROPIC_VERTEX_PROJECT_ID: "shop-project",
      CLOUD_ML_REGION: "global",
      GOOGLE_APPLICATION_CREDENTIALS: googleCredentials(),
      GOOGLE_CLOUD_PROJECT: "shop-project",
      METADATA_SERVER_DETECTION: "none",
      GCE_METADATA_HOST: host,
    },
    foundry: {
      CLAUDE_CODE_USE_FOUNDRY: "1",
      ANTHROPIC_FOUNDRY_BASE_URL: `http://${host}/anthropic/`,
      ANTHROPIC_FOUNDRY_API_KEY: DUMMY.foundryKey,
    },
  };
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  return { env, errors, tokenErrors, requests, googleCredentials, close };
}
