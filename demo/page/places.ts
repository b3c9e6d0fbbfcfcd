import { createHash } from "node:crypto";
import { extname } from "node:path";
import type { StandInRepository } from "../../test/support/github/stand-in.ts";

/** A file as it was at one commit, and the lines of it that a link names. */
export interface Excerpt {
  id: string;
  sha: string;
  path: string;
  text: string;
  lines?: { first: number; last: number };
}

interface Shown {
  threads: number[];
  commits: string[];
}

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

const digest = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex").slice(0, 16);

/** Turns addresses on the stand-in, which is gone when the page is read, into places on the page or beside it. */
export class Places {
  readonly repo: StandInRepository;
  /** By path from the page. */
  readonly pictures = new Map<string, Buffer>();
  readonly excerpts = new Map<string, Excerpt>();
  readonly #origin: string;
  readonly #shown: Shown;

  constructor(origin: string, repo: StandInRepository, shown: Shown) {
    this.repo = repo;
    this.#origin = origin;
    this.#shown = shown;
  }

  /** Undefined for an address that leads nowhere once the demo has ended. */
  resolve(address: string): string | undefined {
    if (!URL.canParse(address)) return undefined;
    const url = new URL(address);
    if (url.hostname !== new URL(this.#origin).hostname) return address;
    if (!address.startsWith(`${this.repo.url}/`)) return undefined;
    const [kind, name = "", ...path] = url.pathname.split("/").slice(3);
    if (kind === "pull" || kind === "issues") return this.thread(Number(name), url.hash);
    if (kind === "commit") return this.#shown.commits.includes(name) ? `#commit-${name}` : undefined;
    if (kind !== "blob" || !/^[0-9a-f]{40}$/.test(name)) return undefined;
    return this.#file(name, unescapePath(path.join("/")), url.hash);
  }

  thread(number: number, hash = ""): string | undefined {
    return this.#shown.threads.includes(number) ? hash || `#thread-${number}` : undefined;
  }

  #file(sha: string, path: string, hash: string): string | undefined {
    const bytes = this.repo.bytes(sha, path);
    if (!bytes) return undefined;
    if (PICTURE.test(path)) {
      const copy = `pictures/${digest(bytes)}${extname(path)}`;
      this.pictures.set(copy, bytes);
      return copy;
    }
    if (bytes.includes(0)) return undefined;
    const [, first, last = first] = /^#L(\d+)(?:-L(\d+))?$/.exec(hash) ?? [];
    const id = `code-${digest(`${sha}:${path}${hash}`)}`;
    const lines = first ? { first: Number(first), last: Number(last) } : undefined;
    this.excerpts.set(id, { id, sha, path, text: bytes.toString(), lines });
    return `#${id}`;
  }
}

function unescapePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
