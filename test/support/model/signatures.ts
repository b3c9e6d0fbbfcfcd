import { canonical, isThinking, positionsOf, sha } from "./wire.ts";

// A signature holds all that is needed to check it, so it stays valid when the stand-in is restarted.
const sign = (prefix: string, thinking: string, ordinal: number) => `${ordinal}.${sha(thinking)}.${prefix}`;

function* walk(body) {
  let prefix = "";
  for (const { part, block } of positionsOf(body)) {
    if (!isThinking(block)) prefix = sha(`${prefix}${part}${canonical(block)}`);
    yield { block, prefix };
  }
}

const ordinalOf = (block) => Number.parseInt(block.signature, 10);

/** The block that opens a reply to this request. */
export function thinkingFor(body) {
  const steps = [...walk(body)];
  const earlier = steps.findLast(({ block }) => isThinking(block));
  const signature = sign(steps.at(-1).prefix, "", earlier ? ordinalOf(earlier.block) + 1 : 0);
  return { type: "thinking", thinking: "", signature };
}

export function signatureProblem(body): string | undefined {
  let previous: number | undefined;
  for (const { block, prefix } of walk(body)) {
    if (!isThinking(block)) continue;
    const ordinal = ordinalOf(block);
    if (!block.signature?.startsWith(sign("", block.thinking, ordinal))) return "Invalid signature in thinking block";
    if (block.signature !== sign(prefix, block.thinking, ordinal) || ordinal !== (previous ?? ordinal - 1) + 1) {
      return "The thinking block is bound to a different conversation";
    }
    previous = ordinal;
  }
  return undefined;
}
