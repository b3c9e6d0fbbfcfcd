import { commentPictures } from "../../report/pictures.ts";
import { pushFiles } from "../../workspace/side-ref.ts";
import type { Pass } from "./pass.ts";

/** An App cannot attach files to a comment. A ref outside refs/heads starts no CI and is not cloned. */
export async function ensurePictures({ record, repo, state, options, signal }: Pass): Promise<void> {
  const { github, repository, blobs, workDir, hostEnv } = options;
  const hashes = commentPictures(record).filter((hash) => state.pictures[hash] === undefined);
  if (hashes.length === 0) return;
  const files: Record<string, Buffer> = {};
  for (const hash of hashes) files[`${hash}.png`] = await blobs.get(hash);
  const { login, email } = await github.identity(repository.installationId);
  const ref = `refs/orchestrate/pictures/${options.issueNumber ?? options.thread}`;
  const { remote } = repo;
  const commit = await pushFiles({ remote, ref, files, workDir, author: { name: login, email }, hostEnv, signal });
  for (const hash of hashes) state.pictures[hash] = commit;
}
