import { checkRunJson } from "../payloads.ts";
import type { CheckRun } from "../records.ts";
import { found, invalid, Refusal } from "../world.ts";
import { type Answer, type Call, created, paged, type Routes } from "./route.ts";

const checkOf = ({ repo, params }: Call) =>
  found(repo.checkRuns.find((check) => check.id === Number(params.check_run_id ?? params.job_id)));

const slugOf = ({ token }: Call) => token.login.replace("[bot]", "");

function apply({ token, repo, world, body }: Call, check: CheckRun) {
  if (body.status === "completed" && !body.conclusion) throw invalid("A completed check run needs a conclusion");
  if (Buffer.byteLength(body.output?.summary ?? "") > 65_535) {
    world.violation("A check run's summary was over 65,535 bytes");
    throw invalid("summary exceeds a maximum bytesize of 65535");
  }
  const isNew = !repo.checkRuns.includes(check);
  const wasCompleted = check.status === "completed";
  // Once it has a conclusion, a check run stays completed.
  check.conclusion = body.conclusion ?? check.conclusion;
  check.status = check.conclusion ? "completed" : (body.status ?? check.status);
  check.title = body.output?.title ?? check.title;
  check.summary = body.output?.summary ?? check.summary;
  check.actions = body.actions ?? check.actions;
  check.externalId = body.external_id ?? check.externalId;
  check.detailsUrl = body.details_url ?? check.detailsUrl;
  if (isNew) {
    repo.checkRuns.push(check);
    repo.announceCheck(check, "created", token.login);
  }
  if (!wasCompleted && check.status === "completed") repo.announceCheck(check, "completed", token.login);
  return checkRunJson(repo, check);
}

function create(call: Call): Answer {
  const { name, head_sha: headSha } = call.body;
  if (call.repo.git.commitOf(headSha) !== headSha) throw new Refusal(422, `No commit found for SHA: ${headSha}`);
  const blank = { status: "queued", conclusion: null, externalId: "", title: null, summary: null };
  return created(
    apply(call, { ...blank, id: call.world.nextId(), app: slugOf(call), name, headSha, actions: [], annotations: [] }),
  );
}

function listForRef(call: Call): Answer {
  const { repo, query } = call;
  const sha = repo.git.commitOf(call.params.ref);
  if (!sha) throw new Refusal(422, `No commit found for SHA: ${call.params.ref}`);
  const all = repo.checkRuns.filter((check) => check.headSha === sha).reverse();
  const isLatest = (check: CheckRun) => all.find(({ name, app }) => name === check.name && app === check.app) === check;
  const runs = all
    .filter((check) => (query.filter === "all" || isLatest(check)) && (query.check_name ?? check.name) === check.name)
    .map((check) => checkRunJson(repo, check))
    .filter((json) => Number(query.app_id ?? json.app.id) === json.app.id);
  return paged(call, runs, (check_runs) => ({ total_count: runs.length, check_runs }));
}

function combinedStatus(call: Call): Answer {
  const sha = found(call.repo.git.commitOf(call.params.ref));
  const onCommit = call.repo.statuses.filter((status) => status.sha === sha);
  const newest = [...new Map(onCommit.map(({ sha: _, ...status }) => [status.context, status])).values()];
  return paged(call, newest, (statuses) => ({ sha, total_count: newest.length, statuses }));
}

export const checkRoutes: Routes = {
  "repos/get-combined-status-for-ref": ["statuses:read", combinedStatus],
  "checks/create": ["checks:write", create],
  "checks/list-for-ref": ["checks:read", listForRef],
  "checks/update": [
    "checks:write",
    (call) => {
      if (checkOf(call).app !== slugOf(call)) throw new Refusal(403, "The check run belongs to another App");
      return { json: apply(call, checkOf(call)) };
    },
  ],
  "checks/list-annotations": [
    "checks:read",
    (call) => {
      const annotations = checkOf(call).annotations.map(({ path, line, message, level = "failure" }) => ({
        path,
        start_line: line,
        end_line: line,
        message,
        annotation_level: level,
      }));
      return paged(call, annotations);
    },
  ],
  "actions/get-workflow-run": [
    "actions:read",
    ({ world, params }) => ({ json: { status: found(world.workflowRuns.get(Number(params.run_id))) } }),
  ],
  "actions/download-job-logs-for-workflow-run": [
    "actions:read",
    (call) => {
      const path = `/job-logs/${checkOf(call).id}`;
      found(call.world.downloads.get(path));
      return { status: 302, headers: { location: call.world.url + path } };
    },
  ],
};
