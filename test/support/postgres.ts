import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { tempDir } from "./folders.ts";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

function programsFolder(): string {
  const versions = existsSync(DEBIAN_VERSIONS)
    ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => Number(b) - Number(a))
    : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN_VERSIONS, version, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
  ];
  const folder = folders.find((candidate) => existsSync(join(candidate, "initdb")));
  if (!folder) throw new Error("PostgreSQL's server is not installed. Run `node scripts/setup.mjs --full`.");
  return folder;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** A PostgreSQL server of the test's own, on loopback. */
export async function startPostgres() {
  const programs = programsFolder();
  const dir = tempDir();
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  const as = { ...user, cwd: dir, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const data = join(dir, "data");
  execFileSync(join(programs, "initdb"), ["-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"], as);
  const port = await freePort();
  let stop = async () => {};

  async function start(): Promise<void> {
    const flags = ["-D", data, "-p", String(port), "-h", "127.0.0.1", "-k", ""];
    const child = spawn(join(programs, "postgres"), flags, { ...as, stdio: ["ignore", "ignore", "pipe"] });
    const closed = once(child, "close");
    const abandon = () => child.kill("SIGQUIT");
    process.on("exit", abandon);
    stop = async () => {
      child.kill("SIGINT");
      await closed;
      process.off("exit", abandon);
    };
    const lines: string[] = [];
    await new Promise<void>((resolve, reject) => {
      createInterface({ input: child.stderr }).on("line", (line) => {
        if (lines.length < 50) lines.push(line);
        if (line.includes("ready to accept connections")) resolve();
      });
      closed.then(() => reject(new Error(`PostgreSQL did not start:\n${lines.join("\n")}`)), reject);
    });
  }

  await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    /** Cuts every connection. `start` brings it back, with its data, on the same port. */
    stop: () => stop(),
    start,
    async close(): Promise<void> {
      await stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
