import { Fault, messageOf } from "../core/fault.ts";

/** GitHub refused a request, or did not answer it. */
export class GitHubFault extends Fault {
  readonly status: number;
  /** GitHub's own words. */
  readonly detail: string;

  constructor(status: number, request: string, cause: unknown, remedies: Record<string, string> = {}) {
    const detail = messageOf(cause).replace(/ - https?:\/\/\S+$/, "");
    const [code, remedy] = explain(status, detail);
    const outcome = status >= 500 ? "failed at GitHub" : `was refused by GitHub (${status})`;
    super(code, `${request} ${outcome}: ${detail}`, remedies[code] ?? remedy, { reach: "run", cause });
    this.status = status;
    this.detail = detail;
  }
}

function explain(status: number, detail: string): [code: string, remedy: string] {
  if (status >= 500) return ["github-unavailable", "Check GitHub's status and GITHUB_API_URL, then try again."];
  if (status === 429 || /rate limit/i.test(detail)) return ["github-rate-limit", "Try again when the limit has reset."];
  if (status === 401) return ["github-credentials", "Check APP_ID, PRIVATE_KEY and this machine's clock."];
  if (/archived/i.test(detail)) return ["github-archived", "Unarchive the repository."];
  if (/not permitted to create or approve pull requests/i.test(detail)) {
    const setting = '"Allow GitHub Actions to create and approve pull requests"';
    const where = "under Settings, Actions, General, in the organisation too if it is greyed out";
    return [
      "github-pulls-forbidden",
      `Turn on ${setting} ${where}. Then comment \`/orchestrate status\` to have it opened.`,
    ];
  }
  if (status === 403) {
    return ["github-forbidden", "Give the App the permissions in app.yml, and accept them on the installation."];
  }
  if (status === 404 || status === 410) {
    return ["github-not-found", "Check that it still exists and that the App is installed on the repository."];
  }
  return ["github-refused", "Fix what GitHub names, then try again."];
}

export function hasStatus(error: unknown, ...statuses: number[]): error is GitHubFault {
  return error instanceof GitHubFault && statuses.includes(error.status);
}

/** True if the same request may succeed later. */
export function isTransient(error: unknown): boolean {
  return error instanceof GitHubFault && ["github-unavailable", "github-rate-limit"].includes(error.code);
}

/** Gives undefined for what does not exist. GitHub answers 409 for anything in an empty repository. */
export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 404, 409, 410)) return undefined;
    throw error;
  }
}
