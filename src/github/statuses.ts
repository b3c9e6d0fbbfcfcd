import { hasStatus } from "./fault.ts";
import type { Scope } from "./scope.ts";

const PAGE = 100;

/** What a CI that does not use check runs has reported on a commit. Its log is on a host of its own. */
export interface FailedStatus {
  name: string;
  output: string;
}

/** Those whose newest report is a failure. None when the installation has not accepted the permission. */
export async function failedStatuses({ octokit, at }: Scope, ref: string): Promise<FailedStatus[]> {
  const failed: FailedStatus[] = [];
  try {
    for (let page = 1; ; page++) {
      const { data } = await octokit.repos.getCombinedStatusForRef({ ...at, ref, per_page: PAGE, page });
      for (const { state, context, description, target_url: url } of data.statuses) {
        if (state !== "failure" && state !== "error") continue;
        const log = url ? `Its log is at ${url}, which cannot be read from here.` : "It has no log.";
        failed.push({ name: context, output: [description, log].filter(Boolean).join("\n\n") });
      }
      if (data.statuses.length < PAGE) return failed;
    }
  } catch (error) {
    if (hasStatus(error, 403) && error.code === "github-forbidden") return [];
    throw error;
  }
}
