import { stripVTControlCharacters } from "node:util";
import MarkdownIt from "markdown-it";
import { LIMITS } from "../../core/limits.ts";
import { pictureType } from "../../core/picture-type.ts";
import type { Task } from "../../core/task.ts";
import { decodeText, isBinary } from "../../core/text.ts";
import { type Attachment, isUpload } from "../../github/attachments.ts";
import type { EventContext } from "../events/context.ts";
import { withoutInvisibles } from "../text/visible.ts";

type Attached = Pick<Task, "images" | "files">;
type AttachedFile = NonNullable<Task["files"]>[number];

const HTML_ADDRESS = /<(img|a|video)\s(?:[^>]*?\s)?(?:src|href)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/gi;
const NO_PICTURE = "It is not a PNG, JPEG, GIF or WebP picture.";
/** A log usually ends with its error, so most of the room goes to the end. */
const SHARE_OF_START = 0.25;

/** The pictures that a Markdown text shows and the addresses that it links to, in order. Code samples have neither. */
export function addressesIn(markdown: string): { pictures: string[]; links: string[] } {
  const found = { pictures: [] as string[], links: [] as string[] };
  const tokens = new MarkdownIt({ html: true, linkify: true }).parse(markdown, {});
  for (const token of tokens.flatMap((block) => block.children ?? [block])) {
    if (token.type === "image") found.pictures.push(String(token.attrGet("src") ?? ""));
    if (token.type === "link_open") found.links.push(String(token.attrGet("href") ?? ""));
    if (token.type !== "html_block" && token.type !== "html_inline") continue;
    for (const [, tag = "", ...forms] of token.content.matchAll(HTML_ADDRESS)) {
      found[tag.toLowerCase() === "img" ? "pictures" : "links"].push(forms.join("").replaceAll("&amp;", "&"));
    }
  }
  return found;
}

/** Adds the pictures and uploaded files of these texts to those that are known. Whatever is not read has a reason. */
export async function addAttachments(
  { services, repo, subject }: EventContext,
  threadId: string,
  texts: readonly string[],
  known: Attached,
): Promise<Attached> {
  const blobs = services.threads.blobs(threadId);
  const [images, files] = [[...known.images], [...(known.files ?? [])]];
  const found = texts.map(addressesIn);
  const newAmong = (addresses: string[]): string[] =>
    [...new Set(addresses)].filter((address) => ![...images, ...files].some(({ name }) => name === address));
  const add = async (name: string, isShown: boolean): Promise<void> => {
    const fetched = await repo.fetchAttachment(name, { thread: subject.number });
    if ("bytes" in fetched && pictureType(fetched.bytes)) images.push({ name, blob: await blobs.put(fetched.bytes) });
    else if (!isShown) files.push({ name, ...readText(fetched, services.redact) });
    else images.push({ name, missing: "missing" in fetched ? fetched.missing : NO_PICTURE });
  };

  const pictures = newAmong(found.flatMap(({ pictures }) => pictures));
  for (const name of pictures.slice(0, LIMITS.taskImages)) await add(name, true);
  if (pictures.length > LIMITS.taskImages) {
    const missing = `Only the first ${LIMITS.taskImages} pictures are fetched.`;
    images.push({ name: `${pictures.length - LIMITS.taskImages} more`, missing });
  }
  const links = found.flatMap(({ links }) => links).filter((link) => !pictures.includes(link));
  const uploads = newAmong(links.filter((link) => isUpload(link, services.github.hosts.serverUrl)));
  for (const name of uploads.slice(0, LIMITS.taskFiles)) await add(name, false);
  const missing = `Only the first ${LIMITS.taskFiles} files are read.`;
  return { images, files: [...files, ...uploads.slice(LIMITS.taskFiles).map((name) => ({ name, missing }))] };
}

function readText(fetched: Attachment, redact: (text: string) => string): Omit<AttachedFile, "name"> {
  if ("missing" in fetched) return { missing: `${fetched.missing} Paste the part that matters in a comment.` };
  if (isBinary(fetched.bytes)) return { missing: "It is not a text file." };
  const text = redact(withoutInvisibles(stripVTControlCharacters(decodeText(fetched.bytes)))).trimEnd();
  const excess = text.length - LIMITS.taskFileCharacters;
  if (excess <= 0) return { text };
  const start = LIMITS.taskFileCharacters * SHARE_OF_START;
  const missing = `${excess.toLocaleString("en")} characters in the middle were left out.`;
  // The round trip through bytes replaces half of a character that the cut has split.
  return {
    text: Buffer.from(`${text.slice(0, start)}\n[${missing}]\n${text.slice(start + excess)}`).toString(),
    missing,
  };
}
