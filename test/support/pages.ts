import { findChromium, launch } from "../../src/browser/launch.ts";
import { openBrowser } from "../../src/browser/open.ts";

/** A plain Chromium, for a test that acts as a person. */
export async function startChromium() {
  const executable = await findChromium(process.env.ORCHESTRATE_BROWSER, process.env.PATH);
  const browser = (await launch(executable, process.env, undefined)).chromium;
  return {
    /** `errors` gets what the console reports, a breach of the content policy included. */
    async open(options: Parameters<typeof browser.newPage>[0] = {}) {
      const page = await browser.newPage(options);
      const errors: string[] = [];
      page.setDefaultTimeout(200_000);
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("pageerror", (error) => errors.push(error.message));
      return { page, errors };
    },
    close: () => browser.close(),
  };
}

/** What the product's own inspector finds on a page. */
export async function faultsOn(url: string): Promise<string[]> {
  const browser = await openBrowser({ executable: process.env.ORCHESTRATE_BROWSER, hostEnv: process.env });
  const inspection = await browser
    .inspect(url, { signal: new AbortController().signal })
    .finally(() => browser.close());
  return inspection.measurements.map(({ rule, selector, message }) => `${rule} ${selector}: ${message}`);
}
