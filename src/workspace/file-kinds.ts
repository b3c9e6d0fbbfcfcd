import { posix } from "node:path";
import type { LeftOutKind } from "../core/stage-record.ts";

const LOCK_FILES = new Set(
  `package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock go.sum go.work.sum
  Cargo.lock Gemfile.lock poetry.lock uv.lock pdm.lock Pipfile.lock pixi.lock composer.lock flake.lock mix.lock
  pubspec.lock Podfile.lock Package.resolved packages.lock.json gradle.lockfile .terraform.lock.hcl`.split(/\s+/),
);
const BUILT_FILE =
  /(^|\/)(dist|node_modules|__generated__)\/|\.min\.(m?js|css)$|\.(m?js|css)\.map$|\.(generated|gen|pb)\.\w+$|_pb2\.py$/;
const MINIFIED_LINE_LENGTH = 500;
/** A change smaller than this is cheap to read, so it is read even if it looks minified. */
const ALWAYS_READ_CHARACTERS = 20_000;

/** Each kind's file names, and the first bytes of its formats in hex. */
const MEDIA: [LeftOutKind, RegExp, RegExp][] = [
  [
    "picture",
    /\.(a?png|jpe?g|gif|webp|avif|heic|ico|icns|cur|bmp|tiff?)$/i,
    /^(89504e470d0a1a0a|ffd8ff|474946383[79]61|52494646.{8}57454250|.{8}66747970|00000[12]00|69636e73|424d.{8}0{8}|49492a00|4d4d002a)/,
  ],
  ["font", /\.(woff2?|[ot]tf|ttc|eot)$/i, /^(774f46(46|32)|4f54544f|00010000|74727565|74746366|.{68}4c50)/],
];

export const LFS_POINTER = /^[+ ]?version \S+git-lfs\S+\n(?:.*\n)?[+ ]?oid sha256:[0-9a-f]{64}$/m;

/** The kind of a binary file whose name and first bytes agree. An LFS pointer has no such bytes, so its name decides. */
export function mediaKind(path: string, start: Buffer | undefined): LeftOutKind | undefined {
  return MEDIA.find(([, name, magic]) => name.test(path) && (!start || magic.test(start.toString("hex", 0, 36))))?.[0];
}

export interface Generation {
  generated: boolean;
  leftOutAs?: LeftOutKind;
}

/**
 * Whether a file looks generated, and whether that is certain enough to spare it a review. A name or a header is not:
 * it takes the base's `linguist-generated` attribute, or a built file's name together with minified content.
 */
export function generationOf(
  path: string,
  mark: string | undefined,
  added: { lines: number; length: number },
): Generation {
  if (mark === "unset" || mark === "false") return { generated: false };
  if (LOCK_FILES.has(posix.basename(path))) return { generated: true, leftOutAs: "lock file" };
  if (mark === "set" || mark === "true") return { generated: true, leftOutAs: "generated" };
  const minified = /\.([cm]?js|css|map)$/.test(path) && added.length > MINIFIED_LINE_LENGTH * added.lines;
  const built = BUILT_FILE.test(path);
  if (built && minified && added.length > ALWAYS_READ_CHARACTERS) return { generated: true, leftOutAs: "generated" };
  return { generated: built || minified };
}
