import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { textVariable } from "../../config/operator/variables.ts";
import { sha256 } from "../../core/digest.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { parseJson } from "../../core/json.ts";
import type { Hosts } from "../../github/hosts.ts";

/** What a runner tells a job. */
export interface JobSettings extends Partial<Hosts> {
  eventName: string;
  payload: object;
  /** Identifies the event. Re-running a workflow counts as asking again. */
  eventKey: string;
  owner: string;
  repo: string;
  workflowRun: number | undefined;
  credentials: { appId: string; privateKey: string } | { token: string };
  /** For `workflow_dispatch` and `schedule`: what to do, in the words that follow `/orchestrate`. */
  task: string | undefined;
  secrets: string[];
}

const JOB_SECRETS = ["GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"];

function badJob(message: string, remedy = "Run this in a workflow: `orchestrate setup --action` writes one."): Fault {
  return new Fault("action-settings", message, remedy);
}

export async function readJobSettings(env: Environment): Promise<JobSettings> {
  const optional = (name: string): string | undefined => textVariable(env, name);
  const required = (name: string): string => {
    const value = optional(name);
    if (value === undefined) throw badJob(`${name} is not set.`);
    return value;
  };
  const eventName = required("GITHUB_EVENT_NAME");
  const bytes = await readFile(required("GITHUB_EVENT_PATH")).catch((error: unknown) => {
    throw badJob(`GITHUB_EVENT_PATH cannot be read: ${messageOf(error)}`);
  });
  const payload = parseJson(bytes);
  if (typeof payload !== "object" || payload === null) throw badJob("GITHUB_EVENT_PATH does not hold a JSON object.");
  const [, owner, repo] = /^([^/\s]+)\/([^/\s]+)$/.exec(required("GITHUB_REPOSITORY")) ?? [];
  if (!owner || !repo) throw badJob("GITHUB_REPOSITORY is not of the form owner/name.");
  const [appId, privateKey] = [optional("APP_ID"), optional("PRIVATE_KEY")];
  if (Boolean(appId) !== Boolean(privateKey)) {
    throw badJob(
      "Only one of an App's id and its private key is set.",
      "Give both `app-id` and `private-key`, or neither.",
    );
  }
  const workflowRun = Number(optional("GITHUB_RUN_ID")) || undefined;
  const input = (payload as { inputs?: { task?: unknown } | null }).inputs?.task;
  return {
    ...{ eventName, payload, owner, repo, workflowRun },
    eventKey: `${workflowRun ?? randomUUID()}.${optional("GITHUB_RUN_ATTEMPT") ?? 1}.${sha256(bytes, 8)}`,
    apiUrl: optional("GITHUB_API_URL"),
    serverUrl: optional("GITHUB_SERVER_URL"),
    credentials: appId && privateKey ? { appId, privateKey } : { token: required("GITHUB_TOKEN") },
    task: (typeof input === "string" && input.trim()) || optional("ORCHESTRATE_TASK"),
    secrets: JOB_SECRETS.flatMap((name) => optional(name) ?? []),
  };
}
