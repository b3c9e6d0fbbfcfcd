import { number, present, shorten } from "../format.ts";
import type { RunView } from "../view.ts";
import { type Block, bullets, link, paragraphs, table } from "./elements.ts";
import { code, codeBlock, phrase } from "./escape.ts";
import { prose } from "./prose.ts";

/** GitHub's limit, less room for the publisher's hidden marker. In bytes, which is how check runs count it. */
export const MAX_BODY_BYTES = 65_536 - 300;

/** The levels of detail, highest first. Each limits the characters of one text and the items of one list. */
const ALLOWANCES = [
  { characters: 40_000, items: 300 },
  { characters: 4000, items: 200 },
  { characters: 1200, items: 100 },
  { characters: 400, items: 100 },
  { characters: 240, items: 50 },
  { characters: 160, items: 20 },
  { characters: 120, items: 8 },
  { characters: 80, items: 3 },
] as const;

const LONGEST_LINE = 1000;
const LONGEST_LOG = 6000;

/** Escapes untrusted text, after cutting it to one allowance. Cutting first is what keeps the markup whole. */
export class Writer {
  readonly view: RunView;
  wasCut = false;
  readonly #characters: number;
  readonly #items: number;

  constructor(view: RunView, allowance: { characters: number; items: number }) {
    this.view = view;
    this.#characters = allowance.characters;
    this.#items = allowance.items;
  }

  clip(text: string, most = Infinity): string {
    const length = Math.min(most, this.#characters);
    this.wasCut ||= text.length > length;
    return shorten(text, length);
  }

  line(text: string): string {
    return phrase(this.clip(text, LONGEST_LINE));
  }

  code(text: string): string {
    return code(this.clip(text, LONGEST_LINE));
  }

  prose(text: string | undefined): string {
    return text ? prose(this.clip(text)) : "";
  }

  /** Keeps the head and the tail, where a command says what it ran and how that ended. */
  block(text: string | undefined, language?: string, most = LONGEST_LOG): string {
    if (!text?.trim()) return "";
    const length = Math.min(most, this.#characters);
    if (text.length <= length) return codeBlock(text, language);
    this.wasCut = true;
    const head = Math.floor(length / 3);
    const gap = `\n[${number(text.length - length)} characters cut]\n`;
    return codeBlock(text.slice(0, head) + gap + text.slice(head - length), language);
  }

  /** The items that fit, and then a line that counts the others. */
  each<T>(items: readonly T[], render: (item: T) => Block): string[] {
    return present([...items.slice(0, this.#items).map((item) => render(item)), this.#rest(items)]);
  }

  list<T>(items: readonly T[], render: (item: T) => Block): string {
    return bullets(this.each(items, render));
  }

  table<T>(head: readonly string[], items: readonly T[], row: (item: T) => string[], firstNumeric?: number): string {
    if (items.length === 0) return "";
    const rows = items.slice(0, this.#items).map((item) => row(item));
    return paragraphs([table(head, rows, firstNumeric), this.#rest(items)]);
  }

  #rest(items: readonly unknown[]): Block {
    if (items.length <= this.#items) return undefined;
    this.wasCut = true;
    return `… and ${number(items.length - this.#items)} more`;
  }
}

/** Renders with as much detail as fits. Blocks come in order of importance; the footer always stays. */
export function fit(view: RunView, render: (writer: Writer) => Block[], footer: Block = ""): string {
  const whole = view.links.runPage ? ` The ${link("run page", view.links.runPage)} has all of it.` : "";
  const notice = `*Some detail was cut for length.${whole}*`;
  let blocks: Block[] = [];
  for (const allowance of ALLOWANCES) {
    const writer = new Writer(view, allowance);
    blocks = render(writer);
    const body = paragraphs([...blocks, writer.wasCut && notice, footer]);
    if (Buffer.byteLength(body) <= MAX_BODY_BYTES) return body;
  }
  let room = MAX_BODY_BYTES - Buffer.byteLength(paragraphs([notice, footer]));
  const kept = present(blocks).filter((block) => {
    const size = Buffer.byteLength(block) + 2;
    if (size > room) return false;
    room -= size;
    return true;
  });
  return paragraphs([...kept, notice, footer]);
}
