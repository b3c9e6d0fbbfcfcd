const COURTESY =
  /(?:many )?thanks(?: a lot)?|thank you(?: very much)?|thx|cheers|(?:nice|good|great) (?:one|work|job)/gi;
/** A capital letter is what tells a name from the start of a request. */
const NAME = /^[ ,]+(?:@[\w-]+|\p{Lu}\p{Ll}+)/u;
/** Not a question mark, and not a thumb, which can be the answer to a proposal. */
const DECORATION = /[\s,.!]|[🎉🙏❤🚀😀😄🙂]|\u{FE0F}|:(?:tada|pray|heart|rocket|smile):/gu;

/** Whether a text only thanks or praises, perhaps someone by name: "Thanks, Bob!" */
export function isCourtesy(text: string): boolean {
  const [before = "", ...after] = text.split(COURTESY);
  const rest = [before, ...after.map((part) => part.replace(NAME, ""))].join("");
  return text.trim() !== "" && rest.replace(DECORATION, "") === "";
}
