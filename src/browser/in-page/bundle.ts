import * as axe from "./axe.ts";
import * as content from "./content.ts";
import * as cuts from "./cuts.ts";
import * as framing from "./framing.ts";
import * as groups from "./groups.ts";
import * as intent from "./intent.ts";
import * as measure from "./measure.ts";
import * as naming from "./naming.ts";
import * as overflow from "./overflow.ts";
import * as overlap from "./overlap.ts";
import * as protrusion from "./protrusion.ts";
import * as rect from "./rect.ts";
import * as sheets from "./sheets.ts";
import * as states from "./states.ts";
import * as stillness from "./stillness.ts";
import * as survey from "./survey.ts";
import * as wrapping from "./wrapping.ts";

/**
 * The files of this folder run in the page, as the source text of their functions. So everything at their top level is
 * an exported function, no two share a name, and they import nothing but each other and types.
 */
export function pageScript(): string {
  const rules = [content, cuts, overflow, overlap, protrusion, wrapping, states, axe];
  return [...rules, framing, groups, intent, measure, naming, rect, sheets, stillness, survey]
    .flatMap((file) => Object.values(file).map(String))
    .join("\n");
}
