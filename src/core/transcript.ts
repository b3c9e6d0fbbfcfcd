import { z } from "zod";

/** A conversation as a person reads it, with secrets redacted. Pictures are blobs. */
export const transcriptEntrySchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("prompt"), text: z.string(), pictures: z.array(z.string()) }),
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({
    type: z.literal("tool"),
    name: z.string(),
    input: z.string(),
    output: z.string(),
    isError: z.boolean(),
    pictures: z.array(z.string()),
  }),
]);
export type TranscriptEntry = z.infer<typeof transcriptEntrySchema>;
