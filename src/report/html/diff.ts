import { z } from "zod";
import type { Blobs } from "../../core/blobs.ts";
import { parseJson } from "../../core/json.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { number } from "../format.ts";
import { changeOf } from "../summary/look-first.ts";
import type { RunView } from "../view.ts";
import { code, fold, muted, placeLink } from "./elements.ts";
import { type Content, html } from "./markup.ts";

/** Each file's unified diff, by path. */
export type Patches = ReadonlyMap<string, string>;

const LINE_CLASSES: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" };
/** A change of up to this many lines is shown with its folds open. */
const LINES_UNFOLDED = 150;

/** Empty while the run goes on, and when the blob is lost. */
export async function loadPatches(record: RunRecord, blobs: Blobs): Promise<Patches> {
  const hash = changeOf(record)?.patches;
  const bytes = hash ? await blobs.get(hash).catch(() => undefined) : undefined;
  const stored = z.record(z.string(), z.string()).catch({});
  return new Map(Object.entries(stored.parse(bytes && parseJson(bytes))));
}

export function fileFolds({ files, git }: RunRecord, patches: Patches, view: RunView): Content {
  const isSmall = files.reduce((sum, { additions, deletions }) => sum + additions + deletions, 0) <= LINES_UNFOLDED;
  const missing = patches.size > 0 ? "It is binary, generated or too large to show." : "The diff is not stored.";
  return files.map(({ path, status, oldPath, additions, deletions }, index) => {
    const facts = `${status}${oldPath ? ` from ${oldPath}` : ""} · +${number(additions)} −${number(deletions)}`;
    const patch = patches.get(path);
    const source = view.links.file && placeLink({ file: path }, status === "deleted" ? git.base : git.head, view);
    const body = [patch ? diff(patch) : muted([missing]), muted([source && ["On GitHub: ", source]])];
    return fold(
      `file-${index}`,
      html`${code(path)} <span class="muted">${facts}</span>`,
      body,
      isSmall && Boolean(patch),
    );
  });
}

function diff(patch: string): Content {
  const lines = patch
    .slice(patch.indexOf("\n@@") + 1)
    .trimEnd()
    .split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class="${LINE_CLASSES[line.charAt(0)]}">${line}\n</span>`)}</pre>`;
}
