import { z } from "zod";
import { viewSchema } from "./step.ts";

/** A place in the code where a person left feedback. */
const feedbackSchema = z.object({
  id: z.string(),
  file: z.string().optional(),
  line: z.number().optional(),
  diffHunk: z.string().optional(),
  messages: z.array(z.object({ author: z.string(), text: z.string() })),
});
export type Feedback = z.infer<typeof feedbackSchema>;

/** What a writer said to a run that was under way. `key` is that of the event. */
export const steeringMessageSchema = z.object({ key: z.string(), author: z.string(), text: z.string() });
export type SteeringMessage = z.infer<typeof steeringMessageSchema>;

export const taskSchema = z.object({
  title: z.string(),
  /** The issue's or pull request's text, and its writers' comments, without what a reader cannot see. */
  text: z.string(),
  /** What people asked for when they started or resumed this run, oldest first. */
  instructions: z.array(z.string()).default([]),
  /** What people asked for in earlier runs on the same branch. */
  earlierRequests: z.array(z.string()).optional(),
  requester: z.object({ name: z.string(), email: z.string().optional() }),
  /** Attached pictures: a blob, or why it could not be fetched. */
  images: z
    .array(z.object({ name: z.string(), blob: z.string().optional(), missing: z.string().optional() }))
    .default([]),
  /** Other attached files: their text, and why all or part of it was not read. */
  files: z
    .array(z.object({ name: z.string(), text: z.string().optional(), missing: z.string().optional() }))
    .optional(),
  feedback: z.array(feedbackSchema).default([]),
  /** Nothing marks the feedback as a request, so the planner says whether it is one. */
  mayBeTalk: z.boolean().optional(),
  /** The repository's own checks that failed: annotations and the failing part of the log. */
  failedChecks: z.array(z.object({ name: z.string(), output: z.string() })).default([]),
  /** The fix rounds that earlier runs have spent on those checks since a person last acted. */
  ciRoundsUsed: z.number().optional(),
});
export type Task = z.infer<typeof taskSchema>;

export const planSchema = z.object({
  title: z.string(),
  summary: z.string(),
  kind: z.enum(["feature", "bug", "chore"]),
  size: z.enum(["trivial", "normal"]),
  criteria: z.array(z.string()),
  /** Those of the criteria that say that something stays as it is. */
  stays: z.array(z.string()).optional(),
  /** The work for each builder; absent when there is none. */
  backend: z.string().optional(),
  frontend: z.string().optional(),
  other: z.string().optional(),
  routes: z.array(z.string()),
  /** States that show the change only after some steps. */
  views: z.array(viewSchema).optional(),
  /** The pages are meant to look as they did, as after a refactoring. */
  looksTheSame: z.boolean().optional(),
  /** Installing or starting the app is broken, and fixing that is the task. */
  mendsSetup: z.boolean(),
  /** Existing tests or test settings that the task has to change. */
  testChanges: z.array(z.string()),
  /** Earlier runs' criteria whose steps the task is meant to break. */
  outdatedCriteria: z.array(z.string()).optional(),
  /** The standing checks that the task is meant to break. They leave the repository's memory at the merge. */
  retiredChecks: z.array(z.object({ id: z.string(), reason: z.string() })).optional(),
});
export type Plan = z.infer<typeof planSchema>;
