import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** undici is loaded only when a process first asks for the dispatcher that `fetch` uses, and an app can set its own. */
const PRELOAD = `
const keys = [1, 2].map((version) => Symbol.for("undici.globalDispatcher." + version));
function install() {
  for (const key of keys) Reflect.deleteProperty(globalThis, key);
  try {
    const { EnvHttpProxyAgent, setGlobalDispatcher } = require("./undici");
    setGlobalDispatcher(new EnvHttpProxyAgent({ noProxy: process.env.no_proxy + ",[::1],.localhost" }));
  } catch {
    // A Node that is too old for undici keeps its own dispatcher.
  }
}
for (const key of keys.filter((key) => !(key in globalThis))) {
  Object.defineProperty(globalThis, key, { configurable: true, get: () => (install(), globalThis[key]) });
}
`;

export interface FetchProxy {
  mounts: string[];
  env: Record<string, string>;
}

/** Node's `fetch` ignores the proxy variables, so without this a Node server could not reach a host that was granted. */
export async function proxyFetch(toolsOnHost: string, toolsInside: string): Promise<FetchProxy> {
  await mkdir(join(toolsOnHost, "undici"), { recursive: true });
  await writeFile(join(toolsOnHost, "fetch-proxy.cjs"), PRELOAD);
  const undici = dirname(createRequire(import.meta.url).resolve("undici"));
  return {
    mounts: ["--ro-bind", undici, join(toolsInside, "undici")],
    env: { NODE_OPTIONS: `--require ${join(toolsInside, "fetch-proxy.cjs")}` },
  };
}
