import { Ajv2020 } from "ajv/dist/2020.js";
import { signatureProblem } from "./signatures.ts";
import { blocksOf, isThinking, positionsOf, withInner } from "./wire.ts";

const FIELDS = new Set(
  "model max_tokens messages system tools tool_choice thinking output_config stream cache_control metadata stop_sequences".split(
    " ",
  ),
);

const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const ajv = new Ajv2020();
/** A schema is read as draft 2020-12, whatever its `$schema` says. */
const isSchema = (schema): boolean => ajv.validate("https://json-schema.org/draft/2020-12/schema", schema);

function* settingProblems(body, rules) {
  for (const field of Object.keys(body)) if (!FIELDS.has(field)) yield `${field}: Extra inputs are not permitted`;
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 0 || body.max_tokens > rules.output) {
    yield `max_tokens: must be a whole number up to ${rules.output}`;
  }
  const thinking = body.thinking?.type;
  if (!rules.adaptive && (thinking === "adaptive" || body.output_config?.effort)) {
    yield "adaptive thinking and effort are not supported on this model";
  }
  if ((thinking === "enabled" && !rules.budgets) || (thinking === "disabled" && !rules.forced)) {
    yield `thinking.type: ${thinking} is not supported on this model`;
  }
  if (["any", "tool"].includes(body.tool_choice?.type) && (!rules.forced || thinking === "enabled")) {
    yield "tool_choice: forced tool use is not supported on this model";
  }
}

function* toolProblems(tools) {
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) yield "tools: Tool names must be unique";
  for (const { name, input_schema: schema } of tools) {
    if (!/^[a-zA-Z0-9_-]{1,64}$/.test(name)) yield `tools: the name ${name} does not match the pattern`;
    if (schema?.type !== "object") yield `tools: the input_schema of ${name} must have type object`;
    if (schema?.anyOf || schema?.oneOf || schema?.allOf) yield `tools: ${name} has alternatives at the top level`;
    if (!isSchema(schema))
      yield `tools: the input_schema of ${name} is invalid. It must match JSON Schema draft 2020-12`;
    if (Object.keys(schema?.properties ?? {}).some((key) => !PROPERTY_KEY.test(key))) {
      yield `tools: ${name}: Property keys should match pattern '${PROPERTY_KEY.source}'`;
    }
  }
}

function* messageProblems(messages) {
  if (messages[0].role !== "user") yield "messages: the first message must use the user role";
  if (messages.at(-1).role !== "user") yield "This model does not support assistant message prefill";
  for (const [at, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    if (blocks.length === 0) yield `messages.${at}: content must not be empty`;
    if (role === "assistant" && isThinking(blocks.at(-1) ?? {})) yield `messages.${at}: ends with a thinking block`;
    const calls = blocksOf(messages[at - 1]?.content).filter((block) => block.type === "tool_use");
    const results = blocks.filter((block) => block.type === "tool_result");
    const ids = (list, key) => JSON.stringify(list.map((block) => block[key]).sort());
    if (ids(calls, "id") !== ids(results, "tool_use_id")) {
      yield `messages.${at}: each tool_use needs exactly one tool_result in the next message`;
    }
    if (blocks.slice(0, results.length).some((block) => block.type !== "tool_result")) {
      yield `messages.${at}: tool_result blocks must come first`;
    }
    if (results.some((result) => result.is_error && !result.content?.length)) {
      yield `messages.${at}: content cannot be empty if is_error is true`;
    }
    if (results.some((result) => result.is_error && blocksOf(result.content).some(({ type }) => type !== "text"))) {
      yield `messages.${at}: all content must be type text if is_error is true`;
    }
  }
}

function* blockProblems(body) {
  const blocks = positionsOf(body).flatMap(({ block }) => withInner(block));
  for (const block of blocks) {
    if (block.type === "text" && !block.text.trim()) yield "text content blocks must contain non-whitespace text";
    if (block.type === "text" && !block.text.isWellFormed()) yield "The request body is not valid JSON: lone surrogate";
    if (isThinking(block) && block.cache_control) yield "cache_control cannot be set on a thinking block";
  }
  const lives = [...blocks, body].flatMap(({ cache_control: marker }) => (marker ? [marker.ttl ?? "5m"] : []));
  if (lives.length > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${lives.length}`;
  if (lives.includes("5m") && lives.lastIndexOf("1h") > lives.indexOf("5m")) {
    yield "a ttl='1h' cache_control block must not come after a ttl='5m' one";
  }
}

function* imageProblems(images, rules) {
  const most = rules.window > 200_000 ? 600 : 100;
  const longest = images.size > 20 ? 2000 : 8000;
  if (images.size > most) yield `A request holds at most ${most} images`;
  for (const [{ source }, { format, width, height }] of images) {
    if (!["png", "jpeg", "gif", "webp"].includes(format)) yield "Could not process image";
    if (source.media_type !== `image/${format}`) yield `The image is ${format}, not ${source.media_type}`;
    if (Math.max(width, height) > longest) yield `An image's dimensions exceed the maximum of ${longest} pixels`;
    if (source.data.length > 10 * 1024 * 1024) yield "An image exceeds the maximum of 10 MB";
  }
}

/** Why the API would answer 400, if it would. */
export function refusalOf(body, rules, images): string | undefined {
  const [problem] = [
    ...settingProblems(body, rules),
    ...toolProblems(body.tools ?? []),
    ...messageProblems(body.messages),
    ...blockProblems(body),
    ...imageProblems(images, rules),
  ];
  return problem ?? signatureProblem(body);
}
