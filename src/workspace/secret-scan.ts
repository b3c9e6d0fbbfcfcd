import { extname } from "node:path";
import type { Redact } from "../core/redact.ts";
import { type ChangedLine, changedLines } from "./diff.ts";

export interface SecretHit {
  line: number;
  /** What it looks like. Never the value. */
  kind: string;
}

/** A password for a host that exists only on a developer's machine or in an example protects nothing. */
const LOCAL_ADDRESS = /^[a-z+]+:\/\/[^@]*@(127\.0\.0\.1|\[::1\]|[\w-]+|([\w.-]+\.)?example\.(com|org|net))(?![\w.-])/i;

/** Looks at the lines that a patch adds. */
export async function findSecrets(path: string, patch: string, redact: Redact): Promise<SecretHit[]> {
  const lines = [...changedLines(patch)];
  const added = lines.filter((line) => line.added);
  const removed = textOf(lines.filter((line) => !line.added));
  const content = textOf(added);
  const lineAt = (offset: number): number => added[content.slice(0, offset).split("\n").length - 1]?.number ?? 1;
  const isText = content !== "" && !content.includes("\0");
  const hits = (isText ? await lint(path, content) : [])
    .filter(({ text }) => !removed.includes(text) && !LOCAL_ADDRESS.test(text))
    .map(({ offset, kind }) => ({ line: lineAt(offset), kind }));
  const hidden = redact(content);
  if (hidden !== content) {
    let offset = 0;
    while (hidden[offset] === content[offset]) offset++;
    const line = lineAt(offset);
    if (!hits.some((hit) => hit.line === line))
      hits.push({ line, kind: "a token, a key or one of this run's secrets" });
  }
  return hits;
}

function textOf(lines: ChangedLine[]): string {
  return lines.map((line) => line.text).join("\n");
}

async function lint(path: string, content: string): Promise<{ offset: number; text: string; kind: string }[]> {
  const { lintSource } = await import("@secretlint/core");
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  const { secretLintProfiler } = await import("@secretlint/profiler");
  // The profiler is always on and keeps every mark, so a worker's memory would grow with each file scanned.
  secretLintProfiler.mark = (): void => undefined;
  // Without the filter rules, a `secretlint-disable` comment cannot wave a secret through.
  const scanners = rules.filter((rule) => rule.meta.type === "scanner" && !rule.meta.id.includes("filter-comments"));
  const { messages } = await lintSource({
    source: { content, filePath: path, ext: extname(path), contentType: "text" },
    options: { config: { rules: scanners.map((rule) => ({ id: rule.meta.id, rule })) }, noPhysicFilePath: true },
  });
  return messages.map(({ range: [start, end], ruleId }) => ({
    offset: start,
    text: content.slice(start, end),
    kind: `secretlint's ${ruleId.replace("@secretlint/secretlint-rule-", "")} rule`,
  }));
}
