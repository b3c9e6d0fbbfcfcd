import type { Driver, StepResult } from "../../../browser/browser.ts";
import type { FilmFrame } from "../../../browser/film.ts";
import type { Blobs } from "../../../core/blobs.ts";
import { sha256 } from "../../../core/digest.ts";
import { Fault } from "../../../core/fault.ts";
import type { Redact } from "../../../core/redact.ts";
import { type BrowserStep, describeStep } from "../../../core/step.ts";

const MAX_FRAMES = 30;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]{3,}/gu) ?? [];

export interface Filming {
  /** Hides the secrets in the captions. */
  redact: Redact;
  /** The blobs of the films so far, by their frames. A replay on a later commit often gives the same ones. */
  films: Map<string, string | undefined>;
}

/** Takes the pictures of one criterion's walk: a frame of the film for each step, and the still picture. */
export class WalkCamera {
  readonly #criterion: Set<string>;
  readonly #filming: Filming | undefined;
  readonly #frames: FilmFrame[] = [];
  readonly #passwords: string[] = [];
  #main: { png: Buffer; score: number } | undefined;
  #failure: Buffer | undefined;

  constructor(criterion: string, filming: Filming | undefined) {
    this.#criterion = new Set(wordsOf(criterion));
    this.#filming = filming;
  }

  async shoot(page: Driver, step: BrowserStep, { ok, fieldType }: StepResult): Promise<void> {
    if (step.action === "type" && fieldType === "password" && step.text) this.#passwords.push(step.text);
    const asserted = step.action === "expect" ? step : undefined;
    // The main assertion is the one that shares the most words with the criterion, and of equals the last.
    const score =
      asserted &&
      wordsOf(`${asserted.target ?? ""} ${asserted.value ?? ""}`).filter((word) => this.#criterion.has(word)).length;
    const isMain = score !== undefined && score >= (this.#main?.score ?? 0);
    const isFilmed = this.#filming !== undefined && this.#frames.length < MAX_FRAMES;
    if (ok && !isMain && !isFilmed) return;
    const png = await page.screenshot(asserted?.target).catch((error: unknown) => {
      // A page that has hung gives no picture, and the step's own result says so.
      if (!(error instanceof Fault) || error.code !== "page-unreachable") throw error;
    });
    if (!png) return;
    if (!ok) this.#failure = png;
    else if (isMain) this.#main = { png, score };
    if (isFilmed) this.#frames.push({ png, caption: describeStep(step), failed: !ok });
  }

  /** Forgets a failed step that the agent has corrected. */
  dropFailure(): void {
    this.#failure = undefined;
    if (this.#frames.at(-1)?.failed) this.#frames.pop();
  }

  async storePicture(blobs: Blobs): Promise<string | undefined> {
    const picture = this.#failure ?? this.#main?.png;
    return picture && blobs.put(picture);
  }

  async storeFilm(blobs: Blobs): Promise<string | undefined> {
    if (!this.#filming || this.#frames.length < 2) return undefined;
    const { redact, films } = this.#filming;
    const hide = (caption: string): string =>
      this.#passwords.reduce((rest, password) => rest.replaceAll(password, "[redacted]"), redact(caption));
    const frames = this.#frames.map((frame) => ({ ...frame, caption: hide(frame.caption) }));
    const key = sha256(JSON.stringify(frames.map((frame) => ({ ...frame, png: sha256(frame.png) }))));
    if (!films.has(key)) {
      const film = await (await import("../../../browser/film.ts")).makeFilm(frames);
      films.set(key, film && (await blobs.put(film)));
    }
    return films.get(key);
  }
}
