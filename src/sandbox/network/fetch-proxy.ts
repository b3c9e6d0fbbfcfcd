import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const OWN_HOSTS = String.raw`
const proxy = /^http:\/\/([\d.]+):(\d+)/.exec(process.env.http_proxy || "");
const ownHosts = (process.env.no_proxy + ",::,::ffff:127.0.0.1").split(/[\s,]+/);
const isOwn = (host) => ownHosts.includes(host.toLowerCase()) || /\.localhost$/i.test(host);
`;

/**
 * undici is loaded only when the dispatcher is first used, and an app can set its own. Loading it any earlier, while
 * Node is still setting up `Headers` or `Response`, would leave that global undefined.
 * Dev servers ask the public registry for news of updates at every start, and that is no host that the app needs.
 */
const FETCH = String.raw`
let agent;
function dispatcher() {
  if (agent) return agent;
  const { EnvHttpProxyAgent } = require("./undici");
  const url = "http://" + proxy[1] + ":" + proxy[2];
  agent = new EnvHttpProxyAgent({ httpProxy: url, httpsProxy: url, noProxy: ownHosts + ",[::1],[::],.localhost" });
  const dispatch = agent.dispatch.bind(agent);
  agent.dispatch = (request, handler) => {
    if (/^\/-\/package\/.+\/dist-tags$/.test(request.path)) throw new Error("The sandbox does not check for updates.");
    return dispatch(request, handler);
  };
  return agent;
}
const lazy = new Proxy({}, {
  get(_, name) {
    const value = dispatcher()[name];
    return typeof value === "function" && name !== "constructor" ? value.bind(agent) : value;
  },
  getPrototypeOf: () => Object.getPrototypeOf(dispatcher()),
});
// A Node that is too old for undici keeps its own dispatcher.
const [major, minor] = process.versions.node.split(".").map(Number);
for (const version of proxy && major * 100 + minor >= 2018 ? [1, 2] : []) {
  const key = Symbol.for("undici.globalDispatcher." + version);
  if (!(key in globalThis)) Object.defineProperty(globalThis, key, { configurable: true, writable: true, value: lazy });
}
`;

/**
 * Changing the agents' prototypes also reaches the agents that SDKs make for themselves. Libraries that wrap an agent
 * expect its socket at once, so the tunnel is used before the proxy has answered, and that answer is taken off.
 */
const AGENTS = String.raw`
function tunnel(host, port) {
  const target = (host.includes(":") ? "[" + host + "]" : host) + ":" + port;
  const socket = require("net").connect(Number(proxy[2]), proxy[1]);
  socket.write("CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n");
  let answer = Buffer.alloc(0);
  socket.push = (chunk) => {
    if (chunk) answer = Buffer.concat([answer, chunk]);
    const end = answer.indexOf("\r\n\r\n") + 4;
    const isOpen = answer.toString("latin1", 9, 12) === "200";
    if (isOpen && end > 3) return delete socket.push, socket.push(answer.subarray(end));
    if (chunk) return true;
    const reason = answer.toString("utf8", end).trim() || "The sandbox's proxy did not answer.";
    socket.destroy(Object.assign(new Error(reason), { code: "ECONNREFUSED" }));
  };
  return socket;
}
function secureTunnel(host, port, options) {
  const raw = tunnel(host, port);
  // Given the socket itself, TLS would read from its handle, and meet the proxy's answer.
  const socket = new (require("stream").Duplex)({
    read: () => raw.resume(),
    write: (chunk, _, done) => raw.write(chunk, done),
    final: (done) => raw.end(done),
    destroy: (error, done) => (raw.destroy(), done(error)),
  });
  raw.on("data", (chunk) => socket.push(chunk) || raw.pause()).on("end", () => socket.push(null));
  const secure = require("tls").connect(Object.assign({}, options, { socket }));
  raw.on("error", (error) => secure.destroy(error));
  return Object.assign(secure, { ref: () => (raw.ref(), secure), unref: () => (raw.unref(), secure) });
}
for (const [name, connect] of proxy ? [["http", tunnel], ["https", secureTunnel]] : []) {
  const { prototype } = require(name).Agent;
  const direct = prototype.createConnection;
  prototype.createConnection = function (options) {
    const { host, port, socketPath, socket, lookup } = Object(options);
    const goesOut = host && port && !socketPath && !socket && !lookup && !isOwn(host);
    return goesOut ? connect(host, port, options) : direct.apply(this, arguments);
  };
}
`;

/** An older node-gyp reads only this variable, which npm would warn of in every command's output. */
const HEADERS = `
const headers = process.env.npm_package_config_node_gyp_nodedir;
if (headers && /node-gyp/.test(process.argv[1])) process.env.npm_config_nodedir = process.env.npm_config_nodedir || headers;
`;

export interface FetchProxy {
  mounts: string[];
  /** Adds to a command's variables, and keeps the options that the app gives Node. */
  preload(env: Record<string, string>): Record<string, string>;
}

/**
 * Node's `fetch`, `http` and `https` ignore the proxy variables. Without this a Node server could not reach a host that
 * was granted, and the proxy would not learn the name of one that was not.
 */
export async function proxyFetch(toolsOnHost: string, toolsInside: string): Promise<FetchProxy> {
  await mkdir(join(toolsOnHost, "undici"), { recursive: true });
  await writeFile(join(toolsOnHost, "fetch-proxy.cjs"), OWN_HOSTS + FETCH + AGENTS + HEADERS);
  const undici = dirname(createRequire(import.meta.url).resolve("undici"));
  const option = `--require ${join(toolsInside, "fetch-proxy.cjs")}`;
  return {
    mounts: ["--ro-bind", undici, join(toolsInside, "undici")],
    preload: (env) => ({ ...env, NODE_OPTIONS: `${option} ${env.NODE_OPTIONS ?? ""}`.trim() }),
  };
}
