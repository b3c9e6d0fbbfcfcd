import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Blobs } from "../../core/blobs.ts";
import { pictureType } from "../../core/picture-type.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { loadPatches } from "../../report/html/diff.ts";
import { runPage } from "../../report/html/run-page.ts";
import { loadTranscripts, transcriptPictures } from "../../report/html/transcripts.ts";
import { recordBlobs } from "../../report/pictures.ts";
import type { RunView } from "../../report/view.ts";

/** Writes the page with its pictures beside it, so the folder can be moved or sent as a whole. Gives the page's path. */
export async function writeReport(record: RunRecord, blobs: Blobs, folder: string, view: RunView): Promise<string> {
  await mkdir(folder, { recursive: true });
  const transcripts = await loadTranscripts(record, blobs);
  const names = new Map<string, string>();
  for (const hash of new Set([...recordBlobs(record).pictures, ...transcriptPictures(transcripts)])) {
    // The page says so in the place of a picture that is lost.
    const bytes = await blobs.get(hash).catch(() => undefined);
    if (!bytes) continue;
    const name = `${hash.slice(0, 16)}.${pictureType(bytes)?.replace("image/", "") ?? "png"}`;
    await writeFile(join(folder, name), bytes);
    names.set(hash, name);
  }
  const links = { ...view.links, picture: (hash: string): string | undefined => names.get(hash) };
  const path = join(folder, "index.html");
  await writeFile(
    path,
    runPage(record, { ...view, links }, { transcripts, patches: await loadPatches(record, blobs), now: new Date() }),
  );
  return path;
}
