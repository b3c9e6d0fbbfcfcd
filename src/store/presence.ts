import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, open, readdir, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";

/**
 * Shows other processes that this one is alive, by listening on a socket in a folder. The kernel closes the socket
 * however the process ends, and unlike a process id it means the same in every container that mounts the folder.
 */
export interface Presence {
  id: string;
  /** The ids of the other living processes. The sockets of dead ones are removed. */
  others(): Promise<string[]>;
  close(): Promise<void>;
}

const SUFFIX = ".sock";

export async function announcePresence(folder: string): Promise<Presence> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const handle = await open(folder, "r");
  // A socket's path may have only about 100 bytes, and the folder's may be longer.
  const shortFolder = process.platform === "linux" ? `/proc/self/fd/${handle.fd}` : folder;
  const id = randomBytes(4).toString("hex");
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(join(shortFolder, id + SUFFIX)), "listening");
  } catch (error) {
    await handle.close();
    throw error;
  }
  return {
    id,
    async others(): Promise<string[]> {
      const living: string[] = [];
      for (const name of await readdir(folder)) {
        if (!name.endsWith(SUFFIX) || name === id + SUFFIX) continue;
        if (await isListening(join(shortFolder, name))) living.push(name.slice(0, -SUFFIX.length));
        else await rm(join(folder, name), { force: true });
      }
      return living;
    },
    async close(): Promise<void> {
      await new Promise((resolve) => server.close(resolve));
      await handle.close();
    },
  };
}

function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve(true);
    });
    socket.on("error", ({ code }: NodeJS.ErrnoException) => resolve(code !== "ECONNREFUSED" && code !== "ENOENT"));
  });
}
