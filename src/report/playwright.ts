import { singleSpaced } from "../core/single-spaced.ts";
import type { BrowserStep } from "../core/step.ts";
import type { StandingCheck } from "../core/team-memory.ts";

export interface SpecOptions {
  /** The package that the repository has: `@playwright/test` or `playwright/test`. */
  runner: string;
  login: readonly BrowserStep[];
  viewport: { width: number; height: number };
}

type Expectation = Extract<BrowserStep, { action: "expect" }>;

export const SPEC_HEADER = "// Written by `orchestrate flows export`. The next export replaces this file.";

const quoted = (text: string): string => JSON.stringify(text);

/** What the steps mean in Orchestrate's own browser, in Playwright's terms. */
const HELPERS = String.raw`const shown = (page, target) => page.locator(target).filter({ visible: true });

// A styled checkbox hides the input that holds its state.
const control = async (page, target) => ((await shown(page, target).count()) > 0 ? shown(page, target) : page.locator(target));

const hasText = (text) => ({ asymmetricMatch: (all) => all.some((one) => one.replace(/\s+/g, " ").includes(text)) });

function isAt(url, value) {
  const local = ({ pathname, search, hash }) => pathname + search + hash;
  const wanted = /^https?:/.test(value) ? local(new URL(value)) : value;
  return wanted === "/" ? url.pathname.endsWith("/") : [wanted, encodeURI(wanted)].some((one) => local(url).includes(one));
}

async function open(page, written, intercept) {
  await page.unrouteAll({ behavior: "ignoreErrors" });
  if (intercept) {
    const { match, mode, body = "" } = intercept;
    await page.route((url) => url.href.includes(match), (route, request) => {
      if (["document", "script", "stylesheet"].includes(request.resourceType())) return route.fallback();
      if (mode === "fail") return route.abort();
      if (mode === "respond") return route.fulfill({ body, contentType: /^\s*([[{]|null)/.test(body) ? "application/json" : "text/plain" });
    });
  }
  const base = new URL(process.env.APP_URL);
  const [root, path] = [base.pathname.replace(/\/?$/, "/"), written.replace(/^https?:\/\/[^/]+/, "")];
  const response = await page.goto(base.origin + (path.startsWith(root) ? path : root + path.replace(/^\//, "")));
  expect(response?.status() ?? 200).toBeLessThan(400);
}

// Each check was proved on a freshly started app.
const answers = () => fetch(process.env.APP_URL).then(() => true, () => false);
let app;

test.beforeEach(async ({ page, baseURL }) => {
  if (!process.env.APP_URL && !baseURL) throw new Error("Set APP_URL to the app's address, or baseURL in Playwright's settings.");
  process.env.APP_URL ||= baseURL;
  page.on("dialog", (dialog) => dialog.accept(dialog.defaultValue()));
  if (!process.env.APP_COMMAND) return;
  app = spawn(process.env.APP_COMMAND, { shell: true, detached: true, stdio: "ignore" });
  await expect.poll(answers, { message: "APP_COMMAND answers at APP_URL", timeout: 60_000 }).toBe(true);
});

test.afterEach(async () => {
  if (app?.exitCode !== null) return;
  process.kill(-app.pid);
  await expect.poll(answers).toBe(false);
});`;

function assertion({ that, target, value = "" }: Expectation): string {
  const shown = target ? `shown(page, ${quoted(target)})` : 'page.locator(":root")';
  const control = `await control(page, ${quoted(target ?? "")})`;
  const text = quoted(singleSpaced(value));
  const forms: Record<Expectation["that"], string> = {
    visible: `expect(${shown}.first()).toBeVisible()`,
    hidden: `expect(${shown}).toHaveCount(0)`,
    count: `expect(${shown}).toHaveCount(${Number(value)})`,
    text: `expect.poll(() => ${shown}.allInnerTexts()).toEqual(hasText(${text}))`,
    value: `expect(${shown}).toHaveValue(${quoted(value)})`,
    checked: `expect(${control}).toBeChecked()`,
    unchecked: `expect(${control}).not.toBeChecked()`,
    enabled: `expect(${shown}).toBeEnabled()`,
    disabled: `expect(${shown}).toBeDisabled()`,
    url: `expect.poll(() => isAt(new URL(page.url()), ${quoted(value.trim())})).toBe(true)`,
    "in-viewport": `expect(${shown}).toBeInViewport({ ratio: 0.99 })`,
  };
  return forms[that];
}

function statement(step: BrowserStep, typed = quoted): string {
  const shown = `shown(page, ${quoted(("target" in step && step.target) || "")})`;
  switch (step.action) {
    case "open":
      return `open(page, ${quoted(step.path.trim())}${step.intercept ? `, ${JSON.stringify(step.intercept)}` : ""})`;
    case "click":
    case "hover":
      return `${shown}.${step.action}()`;
    case "type":
      return `${shown}.fill(${typed(step.text)})`;
    case "select":
      return `${shown}.selectOption(${quoted(step.option)})`;
    case "press":
      return `${step.target ? shown : "page.keyboard"}.press(${quoted(step.key)})`;
    case "resize":
      return `page.setViewportSize({ width: ${Math.round(step.width)}, height: ${Math.round(step.height)} })`;
    case "expect":
      return assertion(step);
  }
}

/** In the login's steps, `${NAME}` is read from the environment when the test runs. */
function withVariables(text: string): string {
  const expand = String.raw`.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name, fallback) => process.env[name] || fallback)`;
  return quoted(text) + (text.includes("${") ? expand : "");
}

/** A check's steps, unless one of them is a command. */
export function browserStepsOf({ steps }: StandingCheck): BrowserStep[] | undefined {
  const inBrowser = steps.filter((step) => step.action !== "command");
  return inBrowser.length === steps.length ? inBrowser : undefined;
}

/** One file of Playwright tests, with a test for each check that needs only a browser. */
export function playwrightSpec(checks: readonly StandingCheck[], { runner, login, viewport }: SpecOptions): string {
  const body = (statements: string[]): string =>
    `async ({ page }) => {\n${statements.map((one) => `  await ${one};\n`).join("")}}`;
  const logsIn = [...login.map((step) => statement(step, withVariables)), 'page.waitForLoadState("networkidle")'];
  const tests = checks.flatMap((check) => {
    const statements = browserStepsOf(check)?.map((step) => statement(step));
    const title = quoted(`${check.id}: ${check.criterion} (from ${check.source})`);
    return statements ? `test(${title}, ${body(statements)});` : [];
  });
  return `${[
    `${SPEC_HEADER}\nimport { spawn } from "node:child_process";\nimport { expect, test } from ${quoted(runner)};`,
    `test.describe.configure({ mode: "default", timeout: 120_000 });\ntest.use({ viewport: ${JSON.stringify(viewport)} });`,
    HELPERS,
    ...(login.length > 0 ? [`test.beforeEach(${body(['open(page, "/")', ...logsIn])});`] : []),
    ...tests,
  ].join("\n\n")}\n`;
}
