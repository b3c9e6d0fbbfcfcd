export { code, codeBlock, inline, phrase } from "./escape.ts";
export { prose } from "./prose.ts";
