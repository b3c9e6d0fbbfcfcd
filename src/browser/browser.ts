import type { Severity } from "../core/finding.ts";
import type { BrowserStep } from "../core/step.ts";
import type { Replay } from "./replay.ts";

/** One fault that code measured on a page. */
export interface Measurement {
  rule: string;
  severity: Severity;
  message: string;
  /** Stable across loads, ports and commits, since rule, route and selector identify the finding. */
  selector: string;
  /** The narrowest and the widest width of the fault. */
  widths: [number, number];
  /** The stretches of width that have the fault. */
  ranges: [number, number][];
  /** A cropped PNG with the place marked, or the first screen for a fault that has no place. */
  picture?: Buffer;
  /** The start of the element's text, which tells it from others that the selector matches. */
  wording?: string;
  /** How large a layout fault is at its worst, in a unit of the rule's own. */
  amount?: number;
}

/** The response to a request for a page, after redirects. */
export interface Arrival {
  status: number;
  finalUrl: string;
  /** Whether the request was answered with 401, or redirected to a login page. */
  loginWall: boolean;
}

export interface PageOptions {
  signal: AbortSignal;
  /**
   * Steps to perform once the page is open. If one fails, `replay.stopped` says which, and the state before it is
   * used.
   */
  replay?: Replay;
}

export interface InspectOptions extends PageOptions {
  /**
   * Inspections of the same code so far, by the fingerprint of their state. A state that is here is not measured
   * again.
   */
  measured?: Map<string, Inspection>;
  /** Also does the steps once with long values typed in. */
  longValues?: boolean;
  /** Text that the change added. Controls whose class, id or label occurs in it are hovered and focused first. */
  changedText?: string;
  ignore?: { rule?: string; selector?: string }[];
}

export interface Inspection {
  arrival: Arrival;
  measurements: Measurement[];
  /** What could not be measured, or was cut by a limit. */
  notes: string[];
}

export interface Viewport {
  /** "phone", "desktop", "desktop, dark", "612 px". */
  label: string;
  width: number;
  dark: boolean;
}

export const PHONE_WIDTH = 375;
export const DESKTOP_WIDTH = 1280;
export const VIEWPORT_HEIGHT = 800;
/** A small phone's height, which an open dialog or menu has to fit. */
export const SHORT_HEIGHT = 568;
export const PHONE: Viewport = { label: "phone", width: PHONE_WIDTH, dark: false };
export const DESKTOP: Viewport = { label: "desktop", width: DESKTOP_WIDTH, dark: false };
export const IN_DARK: Viewport[] = [PHONE, DESKTOP].map(({ label, width }) => ({
  label: `${label}, dark`,
  width,
  dark: true,
}));

/** The viewports for widths other than the phone's and the desktop's. */
export function extraViewports(widths: readonly number[] = []): Viewport[] {
  return [...new Set(widths.map(Math.round))]
    .filter((width) => width > 0 && width !== PHONE_WIDTH && width !== DESKTOP_WIDTH)
    .map((width) => ({ label: `${width} px`, width, dark: false }));
}

export interface Screenshot extends Viewport {
  /** The full page. */
  png: Buffer;
  /** The height that was left off a page too tall for one picture. */
  cutPx?: number;
}

export interface Capture {
  arrival: Arrival;
  screenshots: Screenshot[];
  accessibilityTree: string;
  /** The text of a framework's error overlay, if one covers the page. */
  errorScreen?: string;
}

export interface StepResult {
  ok: boolean;
  /** What happened, or what was expected and what was there. */
  message: string;
  /** The step failed because the page did not answer in time or was not open, which a slow machine can cause. */
  inconclusive?: boolean;
  /** For a `type` step, the kind of field: "text", "password", "date" and so on. */
  fieldType?: string;
}

/** One page in a context of its own, driven step by step. */
export interface Driver {
  perform(step: BrowserStep): Promise<StepResult>;
  /** Is told of a step that was not run, because one before it in the same turn failed. */
  skip?(step: BrowserStep): void;
  /** The address and the accessibility tree. */
  snapshot(): Promise<string>;
  /** The viewport, as a PNG. It is scrolled to `target` for the picture, if that is out of view. */
  screenshot(target?: string): Promise<Buffer>;
  /** Inspects the state that the steps so far have reached, in another tab. */
  inspect(): Promise<Inspection>;
  /** Console messages and failed requests since the last call. */
  console(): string[];
  /** Whether an action has sent something that may have changed the server's data. */
  mayHaveWritten(): boolean;
  close(): Promise<void>;
}

/** A page that cannot be reached throws a `Fault` with code `page-unreachable`. */
export interface Browser {
  /** Performs the steps, and starts every later page with the session that they leave. Throws `login-failed`. */
  logIn(baseUrl: string, steps: BrowserStep[], signal: AbortSignal): Promise<void>;
  inspect(url: string, options: InspectOptions): Promise<Inspection>;
  /** Phone and desktop, dark mode where the page has one, and the extra widths; or exactly `viewports`. */
  capture(url: string, options: PageOptions & { extraWidths?: number[]; viewports?: Viewport[] }): Promise<Capture>;
  /** A cropped PNG of one element at one width, or undefined when it is gone. */
  picture(
    url: string,
    selector: string,
    width: number,
    signal: AbortSignal,
    replay?: Replay,
  ): Promise<Buffer | undefined>;
  drive(baseUrl: string, signal: AbortSignal, ignore?: InspectOptions["ignore"]): Promise<Driver>;
  close(): Promise<void>;
}

/** The same page, with its steps going through `perform`. */
export function withPerform(page: Driver, perform: Driver["perform"]): Driver {
  return {
    perform,
    snapshot: () => page.snapshot(),
    screenshot: (target) => page.screenshot(target),
    inspect: () => page.inspect(),
    console: () => page.console(),
    mayHaveWritten: () => page.mayHaveWritten(),
    close: () => page.close(),
  };
}
