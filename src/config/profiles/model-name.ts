import { Fault } from "../../core/fault.ts";
import { ALIASES, findModel } from "../../model/catalog.ts";
import type { ModelSettings } from "../../model/model-settings.ts";
import { nearestName, quote } from "../parsing/problem.ts";

const UNSPECIFIED = ["", "inherit", "default", "auto"];

/** An alias, or the id as the API takes it. `name` is unset when the choice is left to us. */
export function modelName(written: string | undefined, settings: ModelSettings): { name?: string; problem?: string } {
  const word = (written ?? "").toLowerCase().replace(/\[1m\]$/, "");
  if (written === undefined || UNSPECIFIED.includes(word)) return {};
  const alias = ALIASES.find((name) => name === word);
  try {
    const { id } = findModel(alias ?? written, settings);
    return { name: alias ?? id };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const nearest = !alias && word.length <= 8 && nearestName(word, ALIASES);
    return {
      name: alias ?? written,
      problem: `${error.message} ${nearest ? `Did you mean ${quote(nearest)}?` : error.remedy}`,
    };
  }
}
