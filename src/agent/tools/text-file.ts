import { posix } from "node:path";
import iconv from "iconv-lite";
import { Fault } from "../../core/fault.ts";
import { decodeText, encodingOf, INVALID, isBinary } from "../../core/text.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import { attributeValue, foldersOf } from "../../workspace/object-store.ts";

/** Replaces the characters from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

const MARK = "\uFEFF";

/** The encoding that the tree's `.gitattributes` files declare for a file. */
export async function declaredEncoding(tree: Tree, path: string, signal: AbortSignal): Promise<string | undefined> {
  const candidates = [".", ...foldersOf(path)].map((folder) => posix.join(folder, ".gitattributes"));
  const files = await Promise.all(candidates.map((file) => tree.readFile(file, 2 ** 20).catch(() => undefined)));
  if (!files.some((file) => file?.includes("encoding="))) return undefined;
  return (await declaredEncodings(tree, [path], signal))[0];
}

/** The same for each of several files. It always starts git, which answers in two lines for each. */
export async function declaredEncodings(
  tree: Tree,
  paths: readonly string[],
  signal: AbortSignal,
): Promise<(string | undefined)[]> {
  const command = ["git", "check-attr", "working-tree-encoding", "encoding", "--", ...paths];
  const { output } = await tree.run(command, { signal, timeoutMs: 60_000, maxOutputBytes: 16_000_000, readOnly: true });
  const values = [...output.matchAll(/encoding: (\S*)$/gm)].map(([, value]) => attributeValue(value));
  return paths.map((_, index) => values[2 * index] ?? values[2 * index + 1]);
}

/** A file as the tools see it: its text, and the means to change that text without touching other bytes. */
export class TextFile {
  readonly text: string;
  readonly binary: boolean;
  /** For a file that is not valid in its encoding: says so, and how to declare the right one. */
  readonly warning: string | undefined;
  readonly #path: string;
  readonly #encoding: iconv.Encoding;
  readonly #declared: boolean;
  readonly #mark: Buffer;
  readonly #body: Buffer;

  /** `bytes` is empty for a new file. */
  constructor(path: string, bytes: Buffer, declared: string | undefined) {
    // Git's `UTF-16` and `UTF-16LE-BOM` both ask for a byte-order mark.
    const label = declared?.replace(/^(utf-?16)(?:le-bom)?$/i, "$1le");
    this.#path = path;
    this.#encoding = encodingOf(bytes, label);
    this.#declared = declared !== undefined && iconv.encodingExists(declared);
    const mark = this.#encode(MARK);
    const hasMark = /^utf/i.test(this.#encoding) && bytes.subarray(0, mark.length).equals(mark);
    this.#mark = hasMark || (bytes.length === 0 && label !== declared) ? mark : Buffer.alloc(0);
    this.#body = bytes.subarray(this.#mark.length);
    this.text = decodeText(bytes, label);
    this.binary = isBinary(bytes, label);
    if (this.text.includes(INVALID) && !this.#encode(this.text).equals(this.#body)) {
      this.warning =
        `${path} is not valid ${this.#encoding.toUpperCase()}, and ${INVALID} stands for the bytes that are not. ` +
        `To declare its encoding, add a line such as \`${posix.basename(path)} encoding=windows-1252\` to ` +
        ".gitattributes.";
    }
  }

  /** The file's bytes with all of its text replaced. A model sees no line endings, so those of the file are kept. */
  rewrite(content: string): Buffer {
    if (this.warning) {
      const message = `Writing all of ${this.#path} would convert it. ${this.warning}`;
      throw new Fault("file-encoding", message, "Use edit, which keeps the other bytes, or declare the encoding.");
    }
    const crlf = (this.text.match(/\r\n/g)?.length ?? 0) > (this.text.match(/(?<!\r)\n/g)?.length ?? 0);
    const text = crlf ? content.replace(/\r?\n/g, "\r\n") : content;
    const marked = this.#mark.length > 0 && text.startsWith(MARK);
    return Buffer.concat([this.#mark, this.#encodeNew(marked ? text.slice(1) : text)]);
  }

  /** The file's bytes with these changes, which are in order. Every other byte is copied. */
  splice(splices: readonly Splice[]): Buffer {
    const pieces: Buffer[] = [];
    let [wanted, characters, rest] = ["", 0, this.#body];
    for (const { start, end, text } of splices) {
      const kept = this.#byteLength(rest, start - characters);
      pieces.push(rest.subarray(0, kept), this.#encodeNew(text));
      rest = rest.subarray(kept + this.#byteLength(rest.subarray(kept), end - start));
      wanted += this.text.slice(characters, start) + text;
      characters = end;
    }
    const body = Buffer.concat([...pieces, rest]);
    if (this.#decode(body) !== wanted + this.text.slice(characters)) {
      const message = `This edit would change how the text beside it reads. ${this.warning ?? ""}`.trim();
      throw new Fault("file-encoding", message, "Replace whole lines.");
    }
    return Buffer.concat([this.#mark, body]);
  }

  /** How many bytes the first characters take. Invalid bytes cannot be encoded again, so it searches by decoding. */
  #byteLength(bytes: Buffer, characters: number): number {
    const unit = this.#encode("a").length;
    let [low, high] = [0, Math.floor(Math.min(bytes.length, 4 * characters) / unit)];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#decode(bytes.subarray(0, middle * unit)).length <= characters) low = middle;
      else high = middle - 1;
    }
    return low * unit;
  }

  #encodeNew(text: string): Buffer {
    const bytes = this.#encode(text);
    // Only ASCII is sure to be the same in the unknown encoding of an invalid file.
    const unknown = this.warning !== undefined && !this.#declared && this.#mark.length === 0;
    const fits = (part: string): boolean =>
      this.#decode(this.#encode(part)) === part &&
      !(this.warning && part.includes(INVALID)) &&
      !(unknown && /\P{ASCII}/u.test(part));
    if (fits(text)) return bytes;
    const why = this.warning ?? `It is in ${this.#encoding}, which lacks that character.`;
    const message = `"${[...text].find((character) => !fits(character))}" cannot be written to ${this.#path}. ${why}`;
    throw new Fault("file-encoding", message, "Write the character as an escape, or leave it out of the change.");
  }

  #encode(text: string): Buffer {
    return iconv.encode(text, this.#encoding, { addBOM: false });
  }

  #decode(bytes: Buffer): string {
    return iconv.decode(bytes, this.#encoding, { stripBOM: false });
  }
}
