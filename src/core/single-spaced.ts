/** The text on one line, with one space for each run of white space and none at its ends. */
export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
