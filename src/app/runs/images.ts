import MarkdownIt from "markdown-it";
import { LIMITS } from "../../core/limits.ts";
import type { Task } from "../../core/task.ts";
import { threadBlobs } from "../../store/sql/blobs.ts";
import type { Visit } from "../events/visit.ts";

const IMAGE_TAG = /<img\s(?:[^>]*?\s)?src\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/gi;

/** The pictures that a Markdown text shows, in order. One in a code sample is not shown. */
export function imageAddresses(markdown: string): string[] {
  const parser = new MarkdownIt({ html: true });
  return parser
    .parse(markdown, {})
    .flatMap((token) => token.children ?? [token])
    .flatMap((token) => {
      if (token.type === "image") return [String(token.attrGet("src") ?? "")];
      if (token.type !== "html_block" && token.type !== "html_inline") return [];
      return [...token.content.matchAll(IMAGE_TAG)].map(([, ...forms]) => forms.join("").replaceAll("&amp;", "&"));
    });
}

/** Stores the pictures in texts that were written on the visit's subject. One that is left out says why. */
export async function fetchImages(
  visit: Visit,
  threadId: string,
  texts: readonly string[],
  known: Task["images"] = [],
): Promise<Task["images"]> {
  const blobs = threadBlobs(visit.services.database, threadId);
  const images = [...known];
  const addresses = [...new Set(texts.flatMap(imageAddresses))].filter(
    (address) => !known.some(({ name }) => name === address),
  );
  for (const name of addresses.slice(0, LIMITS.taskImages)) {
    const fetched = await visit.repo.fetchImage(name, { thread: visit.subject.number });
    images.push(
      "bytes" in fetched ? { name, blob: await blobs.put(fetched.bytes) } : { name, missing: fetched.missing },
    );
  }
  const beyond = addresses.length - LIMITS.taskImages;
  if (beyond > 0)
    images.push({ name: `${beyond} more`, missing: `Only the first ${LIMITS.taskImages} pictures are fetched.` });
  return images;
}
