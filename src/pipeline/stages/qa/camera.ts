import type { Driver, StepResult } from "../../../browser/browser.ts";
import type { FilmFrame } from "../../../browser/film.ts";
import type { Blobs } from "../../../core/blobs.ts";
import { Fault } from "../../../core/fault.ts";
import type { Redact } from "../../../core/redact.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import { type BrowserStep, describeStep } from "../../../core/step.ts";

const MAX_FRAMES = 30;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]{3,}/gu) ?? [];

/** Takes the pictures of one criterion's walk: a frame of the film for each step, and the still picture. */
export class WalkCamera {
  readonly #criterion: Set<string>;
  readonly #redact: Redact | undefined;
  readonly #frames: FilmFrame[] = [];
  readonly #passwords: string[] = [];
  #main: { png: Buffer; score: number } | undefined;
  #failure: Buffer | undefined;

  /** Without `redact` there is no film. */
  constructor(criterion: string, redact: Redact | undefined) {
    this.#criterion = new Set(wordsOf(criterion));
    this.#redact = redact;
  }

  async shoot(page: Driver, step: BrowserStep, { ok, fieldType }: StepResult): Promise<void> {
    if (step.action === "type" && fieldType === "password" && step.text) this.#passwords.push(step.text);
    const asserted = step.action === "expect" ? step : undefined;
    // The main assertion is the one that shares the most words with the criterion, and of equals the last.
    const score =
      asserted &&
      wordsOf(`${asserted.target ?? ""} ${asserted.value ?? ""}`).filter((word) => this.#criterion.has(word)).length;
    const isMain = score !== undefined && score >= (this.#main?.score ?? 0);
    const isFilmed = this.#redact !== undefined && this.#frames.length < MAX_FRAMES;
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

  async store(blobs: Blobs): Promise<Pick<CriterionResult, "picture" | "film">> {
    const hide = (caption: string): string =>
      this.#passwords.reduce(
        (rest, password) => rest.replaceAll(password, "[redacted]"),
        this.#redact?.(caption) ?? caption,
      );
    const frames = this.#frames.map((frame) => ({ ...frame, caption: hide(frame.caption) }));
    const film = frames.length > 1 ? await (await import("../../../browser/film.ts")).makeFilm(frames) : undefined;
    const picture = this.#failure ?? this.#main?.png;
    return { picture: picture && (await blobs.put(picture)), film: film && (await blobs.put(film)) };
  }
}
