import { scriptedQueries } from "../in-page/main-world.ts";
import { readSheets, type SheetFacts } from "../in-page/sheets.ts";
import type { Tab } from "../tab.ts";

export interface Styles {
  /** Every media query of the page's style sheets and scripts. */
  queries: string[];
  reactive: SheetFacts["reactive"];
  mentionsDark: boolean;
}

export async function readStyles(tab: Tab): Promise<Styles> {
  const { queries: own, reactive, incomplete, declaresDark } = await tab.call(readSheets);
  const scripted = String(await tab.guard(tab.page.evaluate(scriptedQueries).catch(() => "")));
  const queries = [...own, ...scripted.slice(0, 20_000).split("\n"), ...(incomplete ? await tab.mediaQueries() : [])];
  return {
    queries,
    reactive,
    mentionsDark: declaresDark || queries.some((query) => /prefers-color-scheme/.test(query)),
  };
}
