import { allRoots } from "./dom/elements.ts";

export interface SheetFacts {
  queries: string[];
  containerQueries: string[];
  /** Selectors of elements for which a rule changes sizes or positions on hover or on focus. */
  reactive: { hover: string[]; focus: string[] };
  /** A sheet of another origin could not be read. */
  incomplete: boolean;
  declaresDark: boolean;
}

export function readSheets(): SheetFacts {
  const facts: SheetFacts = {
    queries: [...document.querySelectorAll("source[media]")].map((source) => source.getAttribute("media") ?? ""),
    containerQueries: [],
    reactive: { hover: [], focus: [] },
    incomplete: false,
    declaresDark:
      getComputedStyle(document.documentElement).colorScheme.includes("dark") ||
      document.querySelector("meta[name=color-scheme][content*=dark]") !== null,
  };
  for (const root of allRoots()) {
    for (const sheet of [...root.styleSheets, ...root.adoptedStyleSheets]) readSheet(sheet, facts);
  }
  return { ...facts, queries: [...new Set(facts.queries)] };
}

export function readSheet(sheet: CSSStyleSheet, facts: SheetFacts): void {
  facts.queries.push(sheet.media.mediaText);
  try {
    readRules(sheet.cssRules, "", facts);
  } catch {
    facts.incomplete = true;
  }
}

export function readRules(rules: CSSRuleList, outer: string, facts: SheetFacts): void {
  for (const rule of rules) {
    if (rule instanceof CSSImportRule && rule.styleSheet) readSheet(rule.styleSheet, facts);
    if (rule instanceof CSSMediaRule) facts.queries.push(rule.media.mediaText);
    if (rule instanceof CSSContainerRule)
      facts.containerQueries.push(rule.conditionText.replaceAll("inline-size", "width"));
    const selector = rule instanceof CSSStyleRule ? rule.selectorText.replaceAll("&", outer) : outer;
    if ("style" in rule && /:(hover|focus)/.test(selector))
      noteReactive(selector, rule.style as CSSStyleDeclaration, facts);
    if ("cssRules" in rule) readRules(rule.cssRules as CSSRuleList, selector, facts);
  }
}

export function noteReactive(selector: string, style: CSSStyleDeclaration, facts: SheetFacts): void {
  const geometric =
    /^(transform$|scale|translate|rotate|zoom|(min-|max-)?(width|height)|padding|margin|font-(size|weight)|letter-spacing|border.*width|top|left|right|bottom|position|white-space|flex)/;
  if (![...style].some((property) => geometric.test(property))) return;
  // Tailwind writes `group-hover:` as `.child:is(:where(.group):hover *)`.
  for (const part of selector.replace(/^.*:is\((?=:where)/, "").split(/,(?![^(]*\))/)) {
    const [, subject, state] = /^(.+?)(?<!\\):(hover|focus)/.exec(part.trim()) ?? [];
    if (subject) facts.reactive[state === "hover" ? "hover" : "focus"].push(subject);
  }
}
