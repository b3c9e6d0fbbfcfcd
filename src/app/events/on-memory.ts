import type { Dismissable } from "../../core/dismiss.ts";
import { Fault } from "../../core/fault.ts";
import { literalGlob } from "../../core/glob.ts";
import {
  addLesson,
  forget,
  isStandingFinding,
  type Lesson,
  type TeamMemory,
  takeInMerge,
} from "../../core/team-memory.ts";
import { code } from "../../report/markdown/escape.ts";
import { forgottenReply, memoryReply, mergeReply, rememberedReply } from "../../report/markdown/memory.ts";
import { prose } from "../../report/markdown/prose.ts";
import type { Thread } from "../../store/thread-store.ts";
import { updateMemory } from "../../workspace/memory-ref.ts";
import type { EventContext } from "./context.ts";
import type { Person } from "./event.ts";

// Each function here gives the reply to post. The caller must have authorised the sender.

const EXPLAINED = ["lesson-refused", "memory-damaged", "push-refused"];

/** A fault that a person can cure becomes the reply. Any other is thrown, and the event is tried again. */
async function withMemory(
  { services, repo, place }: EventContext,
  failure: string,
  work: (memory: TeamMemory) => string,
): Promise<string> {
  const { github, operator, redact } = services;
  const { login, email } = await github.identity(place.installationId);
  const access = { remote: repo.remote, author: { name: login, email }, hostEnv: operator.hostEnv, redact };
  return updateMemory(access, work).catch((error: unknown) => {
    if (!(error instanceof Fault && EXPLAINED.includes(error.code))) throw error;
    return `${failure} ${prose(`${error.message} ${error.remedy}`)}`;
  });
}

export function remember(context: EventContext, sender: Person, said: Pick<Lesson, "text" | "paths">): Promise<string> {
  const draft = { text: said.text, paths: said.paths, author: sender.login, source: `#${context.subject.number}` };
  return withMemory(context, "Nothing was remembered.", (memory) => rememberedReply(addLesson(memory, draft)));
}

/** The reason for dismissing a finding is a lesson. That for a criterion only says that a person has tried it. */
export async function learnFromDismissal(
  context: EventContext,
  sender: Person,
  finding: Dismissable,
  reason: string,
): Promise<string> {
  if (isStandingFinding(finding)) return "Its standing check is retired when this is merged.";
  if (reason === "" || !finding.id.startsWith("F")) return "";
  // The title stays out: a model wrote it, perhaps from a stranger's code, and only writers may teach.
  const text = `A finding was dismissed: ${reason}`;
  return remember(context, sender, { text, paths: finding.file ? [literalGlob(finding.file)] : [] });
}

export function listMemory(context: EventContext): Promise<string> {
  return withMemory(context, "The memory cannot be listed.", memoryReply);
}

export function forgetOne(context: EventContext, id: string): Promise<string> {
  return withMemory(context, `${code(id)} was not forgotten.`, (memory) => forgottenReply(id, forget(memory, id)));
}

/** Makes standing checks of what a merged pull request proved. Empty when there is nothing to say. */
export async function guardMerged(context: EventContext, thread: Thread): Promise<string> {
  const all = await context.services.threads.runs(thread.id);
  const waived = thread.waivers.map(({ key }) => key);
  if (waived.length === 0 && !all.some(({ record }) => record.plan)) return "";
  const pull = await context.pull();
  if (!pull?.merged || pull.base.ref !== (await context.details()).defaultBranch) return "";
  // A fork's runs commit nothing, so they add no check. A writer's dismissal on one still retires a check.
  const runs = all.map(({ record }) => record).filter(({ git }) => git.branch === pull.head.ref);
  return withMemory(context, "The standing checks were not updated.", (memory) =>
    mergeReply(takeInMerge(memory, runs, `#${pull.number}`, waived)),
  );
}
