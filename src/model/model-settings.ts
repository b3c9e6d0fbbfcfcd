import { Fault } from "../core/fault.ts";

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
  cacheRead: number;
}

/** A cloud through which the models are reached, in place of Anthropic's own API. */
export interface Cloud {
  name: "bedrock" | "vertex" | "foundry";
  baseUrl?: string;
  /** For Bedrock and Vertex. */
  region?: string;
  /** Vertex's project. Without it, the project of the credentials is used. */
  project?: string;
  /** The start of Bedrock's inference profile ids, such as `global` or `eu`. */
  profilePrefix?: string;
  /** Bedrock's or Foundry's API key. */
  apiKey?: string;
  /** A bearer token, from Microsoft Entra or for a gateway. */
  token?: string;
  /** A gateway signs in to the cloud, so this process does not. */
  skipAuth: boolean;
  /** The cloud's credentials in the environment, for redaction. */
  secrets: string[];
}

export interface ModelSettings {
  /** With a cloud, the key, token, address and workspace below are not used. */
  cloud?: Cloud;
  apiKey?: string;
  authToken?: string;
  baseUrl?: string;
  /** Needed with a key that can act in several workspaces. */
  workspaceId?: string;
  headers: Record<string, string>;
  /** The operator's ids for `opus`, `sonnet` and `haiku`, over the defaults. */
  aliases: Record<string, string>;
  /** The operator's prices by model id, over the defaults. A text names the built-in model that the id stands for. */
  prices: Record<string, Price | string>;
  /** How long an overloaded or unreachable API is waited for. */
  retryForMs: number;
}

/** What errors say about one way to reach the models. Each remedy is a sentence without its full stop. */
export interface Provider {
  title: string;
  /** The variables that say where requests go. */
  address: string;
  keyRemedy: string;
  accessRemedy: string;
  notFoundRemedy: string;
}

const PROVIDERS: Readonly<Record<Cloud["name"] | "anthropic", Provider>> = {
  anthropic: {
    title: "The model API",
    address: "ANTHROPIC_BASE_URL",
    keyRemedy: "Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN",
    accessRemedy: "Give the key access, or choose another model",
    notFoundRemedy: "Check the model's id and ANTHROPIC_BASE_URL",
  },
  bedrock: {
    title: "Amazon Bedrock",
    address: "AWS_REGION or ANTHROPIC_BEDROCK_BASE_URL",
    keyRemedy: "Set or renew AWS_BEARER_TOKEN_BEDROCK, or AWS credentials such as AWS_PROFILE or a role",
    accessRemedy:
      "Allow bedrock:InvokeModelWithResponseStream on the model and its inference profile, and submit Anthropic's use case form in the Bedrock console",
    notFoundRemedy:
      "Check that the id is an inference profile of AWS_REGION, and check ANTHROPIC_BEDROCK_REGION_PREFIX",
  },
  vertex: {
    title: "Google Vertex AI",
    address: "CLOUD_ML_REGION or ANTHROPIC_VERTEX_BASE_URL",
    keyRemedy: "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`",
    accessRemedy:
      "Grant roles/aiplatform.user in ANTHROPIC_VERTEX_PROJECT_ID, and enable the model in Model Garden, with data sharing if it asks for that",
    notFoundRemedy: "Enable the model in Model Garden, and check that CLOUD_ML_REGION serves it",
  },
  foundry: {
    title: "Microsoft Foundry",
    address: "ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL",
    keyRemedy: "Set or renew ANTHROPIC_FOUNDRY_API_KEY or ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    accessRemedy: "Grant the role Azure AI User on the resource, and check the resource's network rules",
    notFoundRemedy:
      "Deploy the model under that name, or put the deployment's name in ORCHESTRATE_MODEL_OPUS, ORCHESTRATE_MODEL_SONNET or ORCHESTRATE_MODEL_HAIKU",
  },
};

export function providerOf({ cloud }: ModelSettings): Provider {
  return PROVIDERS[cloud?.name ?? "anthropic"];
}

/** The variable that a cloud cannot do without, if it is not set. */
function missingVariable({ name, region, baseUrl, apiKey, token, skipAuth }: Cloud): string | undefined {
  if (name === "vertex" && !region) return "CLOUD_ML_REGION, to global or a region";
  if (name !== "foundry") return undefined;
  if (!baseUrl) return PROVIDERS.foundry.address;
  return apiKey || token || skipAuth ? undefined : "ANTHROPIC_FOUNDRY_API_KEY or ANTHROPIC_FOUNDRY_AUTH_TOKEN";
}

/** Throws for what is known to be missing before any call. A gateway may need no key, and a cloud may give a role. */
export function requireCredential(settings: ModelSettings): void {
  const { apiKey, authToken, baseUrl, headers, cloud } = settings;
  if (cloud) {
    const missing = missingVariable(cloud);
    if (!missing) return;
    throw new Fault("model-key", `${providerOf(settings).title} is not fully set up.`, `Set ${missing}.`, {
      reach: "run",
    });
  }
  if (apiKey || authToken || baseUrl || Object.keys(headers).length > 0) return;
  const remedy = "Set ANTHROPIC_API_KEY, or ANTHROPIC_BASE_URL and ANTHROPIC_AUTH_TOKEN for a gateway.";
  throw new Fault("model-key", "There is no key for the model API.", remedy, { reach: "run" });
}
