/** The findings in a prompt whose text has these words. Code assigns the ids, so a script has to read them. */
export const idsIn = (prompt: string, words = "") =>
  [...prompt.matchAll(/<finding id="(F\d+)"[\s\S]*?<\/finding>/g)]
    .filter(([text]) => text.includes(words))
    .map(([, id]) => id);
