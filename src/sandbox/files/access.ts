import { constants, fstatSync, lstatSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { getSystemErrorMap } from "node:util";
import { codeOf, Fault, messageOf } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import type { FileInfo } from "../sandbox.ts";
import { atPath, type TreeLocation } from "./resolve-path.ts";

/** Without O_NONBLOCK, opening a FIFO would hold one of Node's four file threads for good. */
const SAFE_OPEN_FLAGS = constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

export function statIn(location: TreeLocation, path: string): Promise<FileInfo | undefined> {
  return atPath(location, path, false, async (anchored): Promise<FileInfo> => {
    const stats = lstatSync(anchored);
    if (!stats.isFile() && !stats.isDirectory()) throw notAFile(path);
    return { type: stats.isFile() ? "file" : "directory", size: stats.size };
  }).catch((error) => unlessMissing(error, path));
}

export function readIn(location: TreeLocation, path: string, maxBytes?: number): Promise<Buffer | undefined> {
  return withFile(location, path, constants.O_RDONLY, async (file, size) => {
    if (maxBytes === undefined && size > LIMITS.blobBytes) {
      const message = `${path} has ${size} bytes, and at most ${LIMITS.blobBytes} are read at once.`;
      throw new Fault("file-too-large", message, "Search it, or read a part of it with a command.");
    }
    const content = Buffer.alloc(Math.min(size, maxBytes ?? size));
    let filled = 0;
    while (filled < content.length) {
      const { bytesRead } = await file.read(content, filled, content.length - filled, filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return content.subarray(0, filled);
  }).catch((error) => unlessMissing(error, path));
}

export function writeIn(location: TreeLocation, path: string, content: Uint8Array | string): Promise<void> {
  return withFile(location, path, constants.O_WRONLY | constants.O_CREAT, async (file) => {
    await file.writeFile(content);
    await file.truncate(Buffer.byteLength(content));
  }).catch((error) => {
    throw asFault(error, path);
  });
}

function withFile<T>(
  location: TreeLocation,
  path: string,
  flags: number,
  use: (file: FileHandle, size: number) => Promise<T>,
): Promise<T> {
  return atPath(location, path, (flags & constants.O_CREAT) !== 0, async (anchored) => {
    const file = await open(anchored, flags | SAFE_OPEN_FLAGS, 0o666);
    try {
      const stats = fstatSync(file.fd);
      if (!stats.isFile()) throw notAFile(path, stats.isDirectory());
      return await use(file, stats.size);
    } finally {
      await file.close();
    }
  });
}

function unlessMissing(error: unknown, path: string): undefined {
  if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
  throw asFault(error, path);
}

/** Rewords a file error, since Node's own message would name the host's path. */
function asFault(error: unknown, path: string): Fault {
  if (error instanceof Fault) return error;
  const code = codeOf(error);
  if (code === "EISDIR" || code === "ENXIO") return notAFile(path, code === "EISDIR");
  if (code === "ENOSPC" || code === "EDQUOT") {
    const remedy = "Free some space on the disk that holds the workspace, then resume.";
    return new Fault("disk-full", `The disk is full, so ${path} was not written.`, remedy, { reach: "run" });
  }
  const reason = [...getSystemErrorMap().values()].find(([name]) => name === code)?.[1] ?? messageOf(error);
  const remedy = "Check each folder on the way to it, and its permissions.";
  return new Fault("file-inaccessible", `Cannot use ${path}: ${reason}.`, remedy, { cause: error });
}

function notAFile(path: string, isFolder = false): Fault {
  const what = isFolder ? "a folder" : "a pipe, a socket or another special file";
  return new Fault("not-a-file", `${path} is ${what}.`, "Name an ordinary file.");
}
