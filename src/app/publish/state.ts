import { z } from "zod";
import { sha256 } from "../../core/digest.ts";

const stateSchema = z.object({
  pull: z.object({ number: z.number(), url: z.string(), openedByRun: z.boolean() }).optional(),
  comments: z.array(z.object({ thread: z.number(), key: z.string(), id: z.number(), url: z.string() })).default([]),
  /** For each picture's blob, the commit on the side ref that holds it. */
  pictures: z.record(z.string(), z.string()).default({}),
  /** The commit on which the run's check is still in progress. */
  openCheck: z.string().optional(),
  /** What was done once for an ending, and is not done again if a person has undone it. */
  ending: z
    .object({
      key: z.string(),
      done: z.array(z.string()),
      reviewRequested: z.array(z.string()),
      mentions: z.array(z.string()),
    })
    .optional(),
});

/** What a publisher remembers. Markers on GitHub prevent duplicates, so losing this costs only requests. */
export type PublishState = z.infer<typeof stateSchema>;

export function parseState(stored: unknown): PublishState {
  return stateSchema.safeParse(stored).data ?? stateSchema.parse({});
}

export function digest(text: string): string {
  return sha256(text, 10);
}
