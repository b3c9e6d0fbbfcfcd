import sharp from "sharp";
import { writePullRequestPage } from "../../demo/pull-request-page.ts";
import { tempDir } from "../support/folders.ts";
import { publishing } from "../support/github/publishing.ts";
import type { GitHubStandIn } from "../support/github/stand-in.ts";

/** A picture of the size that its name suggests. */
export function pictureFor(name: string): Promise<Buffer> {
  const create = { width: name.includes("phone") ? 375 : 1280, height: 720, channels: 3, background: "#9ab" } as const;
  return sharp({ create }).png().toBuffer();
}

/** Publishes a run to the stand-in, and gives the path of the page that a reviewer would then see. */
export async function publishedPage(hub: GitHubStandIn, run): Promise<string> {
  const at = await publishing(hub);
  const { head } = run.git;
  const pushed = head ? await at.push(structuredClone(run), "Add discount codes") : run;
  const record = head ? JSON.parse(JSON.stringify(pushed).replaceAll(head, pushed.git.head)) : run;
  const publisher = at.publisher({ blobs: { get: pictureFor, put: undefined } });
  await publisher.flush({ ...record, status: "running", stages: [] });
  await publisher.flush(record);
  await at.close();
  const pullNumber = at.repo.pulls[0]?.number;
  return writePullRequestPage({ hub, repo: at.repo, pullNumber, outDir: tempDir(), banner: "A stand-in" });
}
