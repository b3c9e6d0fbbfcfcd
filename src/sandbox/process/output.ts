import { stripVTControlCharacters } from "node:util";
import type { Redact } from "../../core/redact.ts";

/** Kept beyond each cut until after redaction, so that a cut cannot leave half a secret. Longer than a private key. */
const MARGIN = 8192;

/** The head and the tail of a stream, in bounded memory. Bytes are decoded late, so characters may span chunks. */
export class Output {
  bytes = 0;
  readonly #half: number;
  readonly #redact: Redact;
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);

  constructor(maxBytes: number, redact: Redact) {
    this.#half = Math.ceil(maxBytes / 2);
    this.#redact = redact;
  }

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    const kept = this.#half + MARGIN;
    const room = kept - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    if (chunk.length > room) this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-kept);
  }

  read(): { output: string; truncated: boolean } {
    if (this.bytes > this.#head.length + this.#tail.length) {
      const head = this.#clean(this.#head).subarray(0, -MARGIN);
      return this.#cut(head, this.#clean(this.#tail).subarray(MARGIN), this.bytes);
    }
    const whole = this.#clean(Buffer.concat([this.#head, this.#tail]));
    if (whole.length <= 2 * this.#half) return { output: whole.toString(), truncated: false };
    return this.#cut(whole, whole, whole.length);
  }

  #clean(raw: Buffer): Buffer {
    // PostgreSQL cannot store a NUL in text.
    return Buffer.from(this.#redact(stripVTControlCharacters(raw.toString()).replaceAll("\0", "")));
  }

  #cut(start: Buffer, end: Buffer, total: number): { output: string; truncated: boolean } {
    const head = start.subarray(0, this.#half);
    const tail = end.subarray(Math.max(0, end.length - this.#half));
    const gap = `\n[${total - head.length - tail.length} bytes left out]\n`;
    return {
      output: head.toString().replace(/\uFFFD$/, "") + gap + tail.toString().replace(/^\uFFFD{1,3}/, ""),
      truncated: true,
    };
  }
}
