import type { Octokit } from "@octokit/rest";
import type { Hosts } from "./hosts.ts";
import { markerOf } from "./marker.ts";
import type { RetryPolicy } from "./transport.ts";

export interface AppIdentity {
  /** Unknown to the holder of a mere token. */
  appId?: number;
  slug: string;
  /** `slug[bot]`, which is also its name in commits. */
  login: string;
  email: string;
  /** True for `github-actions[bot]`, under whose name every other workflow writes too. */
  isShared?: boolean;
}

/** The client and the addresses that all parts of a `GitHubRepository` share. */
export interface Scope extends RetryPolicy {
  octokit: Octokit;
  repo: { owner: string; repo: string };
  hosts: Hosts;
  identity(): Promise<AppIdentity>;
}

/** The most that GitHub lists in one answer. */
export const PAGE_SIZE = 100;

/** One part of a repository's client, such as its issues or its checks. */
export abstract class Resource {
  protected readonly scope: Scope;
  protected readonly api: Octokit;
  protected readonly repo: Scope["repo"];
  /** As `repo`, for a request that lists things. */
  protected readonly listing: Scope["repo"] & { per_page: number };

  constructor(scope: Scope) {
    this.scope = scope;
    this.api = scope.octokit;
    this.repo = scope.repo;
    this.listing = { ...scope.repo, per_page: PAGE_SIZE };
  }
}

/** An issue, pull request, comment or review, with its author. */
export interface Written {
  id: number;
  body: string;
  /** Absent when the account was deleted. */
  author: { login: string; isBot: boolean } | undefined;
  /** True if this App wrote it. */
  own: boolean;
  /** Its hidden key. Never set on what others wrote, whatever they copied. */
  key: string | undefined;
  url: string;
}

interface RawWritten {
  id: number | bigint;
  body?: string | null;
  user: { login: string; type: string } | null;
  html_url: string;
}

export function toWritten({ id, body, user, html_url }: RawWritten, app: AppIdentity): Written {
  const author = user ? { login: user.login, isBot: user.type === "Bot" } : undefined;
  const hasOwnName = author?.isBot === true && author.login === app.login;
  const key = hasOwnName ? markerOf(body ?? "") : undefined;
  const own = app.isShared ? key !== undefined : hasOwnName;
  return { id: Number(id), body: body ?? "", author, own, key, url: html_url };
}
