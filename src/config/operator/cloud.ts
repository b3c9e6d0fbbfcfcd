import type { Environment } from "../../core/environment.ts";
import type { Cloud } from "../../model/model-settings.ts";
import { isHttpAddress } from "../mcp.ts";
import { quote } from "../parsing/problem.ts";
import { badSetting, textVariable } from "./variables.ts";

// These variables are the ones that Claude Code and Anthropic's SDKs read, so that one environment serves them all.

const CLOUDS = ["bedrock", "vertex", "foundry"] as const;
const AWS_SECRETS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"];

const switchOf = (cloud: Cloud["name"]): string => `CLAUDE_CODE_USE_${cloud.toUpperCase()}`;

function isOn(env: Environment, name: string): boolean {
  const value = textVariable(env, name) ?? "0";
  if (/^(1|true|yes|on)$/i.test(value)) return true;
  if (/^(0|false|no|off)$/i.test(value)) return false;
  throw badSetting(`${name} is ${quote(value)}.`, "Set it to 1, or unset it.");
}

export function addressVariable(env: Environment, name: string): string | undefined {
  const address = textVariable(env, name);
  if (!address || isHttpAddress(address)) return address;
  throw badSetting(`${name} is not an address.`, "Start it with https:// or http://.");
}

/** A region's or a resource's name becomes part of a host name, to which credentials are sent. */
function nameVariable(env: Environment, name: string, example: string): string | undefined {
  const value = textVariable(env, name)?.toLowerCase();
  if (!value || /^[a-z\d-]+$/.test(value)) return value;
  throw badSetting(`${name} is ${quote(value)}.`, `Set it to the name alone, such as ${example}.`);
}

function readBedrock(env: Environment): Partial<Cloud> {
  const regionIn = (name: string): string | undefined => nameVariable(env, name, "eu-west-1");
  const region = regionIn("AWS_REGION") ?? regionIn("AWS_DEFAULT_REGION") ?? "us-east-1";
  return {
    region,
    // GovCloud has no global profiles.
    profilePrefix:
      nameVariable(env, "ANTHROPIC_BEDROCK_REGION_PREFIX", "eu") ??
      (region.startsWith("us-gov-") ? "us-gov" : "global"),
    apiKey: textVariable(env, "AWS_BEARER_TOKEN_BEDROCK"),
    secrets: AWS_SECRETS.flatMap((name) => textVariable(env, name) ?? []),
  };
}

function readVertex(env: Environment): Partial<Cloud> {
  return {
    region: nameVariable(env, "CLOUD_ML_REGION", "global"),
    project: textVariable(env, "ANTHROPIC_VERTEX_PROJECT_ID") ?? textVariable(env, "GOOGLE_CLOUD_PROJECT"),
  };
}

function readFoundry(env: Environment): Partial<Cloud> {
  const resource = nameVariable(env, "ANTHROPIC_FOUNDRY_RESOURCE", "my-resource");
  return {
    baseUrl: resource && `https://${resource}.services.ai.azure.com/anthropic/`,
    apiKey: textVariable(env, "ANTHROPIC_FOUNDRY_API_KEY"),
    token: textVariable(env, "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
  };
}

/** The cloud that is switched on, if one is. */
export function readCloud(env: Environment): Cloud | undefined {
  const [name, ...others] = CLOUDS.filter((cloud) => isOn(env, switchOf(cloud)));
  if (!name) return undefined;
  if (others.length > 0) {
    throw badSetting(`${[name, ...others].map(switchOf).join(" and ")} are set together.`, "Keep one of them.");
  }
  const own = { bedrock: readBedrock, vertex: readVertex, foundry: readFoundry }[name](env);
  const skipAuth = isOn(env, `CLAUDE_CODE_SKIP_${name.toUpperCase()}_AUTH`);
  const baseUrl = addressVariable(env, `ANTHROPIC_${name.toUpperCase()}_BASE_URL`) ?? own.baseUrl;
  // A gateway that signs in to the cloud by itself may want a token of its own.
  const token = own.token ?? (skipAuth ? textVariable(env, "ANTHROPIC_AUTH_TOKEN") : undefined);
  const secrets = [...(own.secrets ?? []), own.apiKey, token].filter((secret) => secret !== undefined);
  return { ...own, name, skipAuth, baseUrl, token, secrets };
}
