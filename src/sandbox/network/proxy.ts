import {
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type Server,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream";
import { codeOf, Fault, messageOf } from "../../core/fault.ts";
import type { HostSettings } from "../environment/host-settings.ts";
import { authorityOf, type Destination, destinationOf, findRule, type Rule } from "./allow-list.ts";
import { askUpstream, dialDirect, encrypt, PRIVATE_ADDRESS, splice, tunnelThrough, upstreamFor } from "./dial.ts";

const MAX_BLOCKED_HOSTS = 100;

export interface ProxyOptions {
  rules: Rule[];
  /** Called once, the first time that a host matches none of `rules`. */
  fallbackRules(): Promise<Rule[]>;
  settings: HostSettings;
}

/** The only way out of a sandbox: tunnels and plain HTTP, to the allowed hosts. */
export class AllowListProxy {
  readonly server: Server = createServer({ requestTimeout: 0 });
  readonly blocked = new Set<string>();
  readonly unreachable = new Set<string>();
  readonly #options: ProxyOptions;
  #further: Promise<Rule[]> | undefined;

  constructor(options: ProxyOptions) {
    this.#options = options;
    this.server.on("connect", (request: IncomingMessage, client: Socket, head: Buffer) => {
      client.on("error", () => {});
      this.#tunnel(request, client, head).catch((error: unknown) => {
        const { status, text } = answerFor(error);
        client.resume();
        client.end(
          `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
        );
      });
    });
    this.server.on("request", (request, response) => {
      this.#forward(request, response).catch((error: unknown) => refuse(response, error));
    });
  }

  async #tunnel(request: IncomingMessage, client: Socket, head: Buffer): Promise<void> {
    const to = destinationOf(parseTarget(`https://${request.url}`));
    const remote = await this.#open(to, await this.#admit(to));
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    remote.write(head);
    splice(client, remote);
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { settings } = this.#options;
    const url = parseTarget(request.url ?? "");
    const to = destinationOf(url);
    const rule = await this.#admit(to);
    // The Host header follows the address that was checked, or it could pick another site on the same server.
    const passed = Object.entries(request.headers).filter(([name]) => !name.startsWith("proxy-"));
    const headers = { ...Object.fromEntries(passed), host: url.host, connection: "close" };
    const message = { method: request.method, path: url.pathname + url.search, headers };
    // Some clients, axios among them, ask for an https address in the clear and leave the encryption to the proxy.
    const secure = url.protocol === "https:" ? encrypt(settings, await this.#open(to, rule), to) : undefined;
    const upstream = secure ? undefined : upstreamFor(settings, to, "http");
    const socket = upstream ? undefined : (secure ?? (await this.#dial(to, rule)));
    const outgoing = upstream
      ? askUpstream(settings, upstream, { ...message, path: url.origin + message.path })
      : httpRequest({ ...message, createConnection: () => socket as Socket });
    outgoing.on("error", (error) => refuse(response, error));
    outgoing.on("response", (answer) => {
      try {
        response.writeHead(answer.statusCode ?? 502, answer.headers);
        pipeline(answer, response, () => {});
      } catch (error) {
        refuse(response, error);
      }
    });
    response.on("close", () => outgoing.destroy());
    if (request.socket.destroyed) outgoing.destroy();
    else request.pipe(outgoing);
  }

  #open(to: Destination, rule: Rule): Promise<Socket> {
    const { settings } = this.#options;
    const upstream = upstreamFor(settings, to, "https");
    return upstream ? this.#track(to, tunnelThrough(settings, upstream, to)) : this.#dial(to, rule);
  }

  async #admit(to: Destination): Promise<Rule> {
    const known = findRule(this.#options.rules, to);
    if (known) return known;
    this.#further ??= this.#options.fallbackRules();
    const rule = findRule(await this.#further, to);
    if (!rule) throw this.#block(to, "is not on the sandbox's allow-list");
    return rule;
  }

  /** Anyone may be able to make a name under a wildcard, and point it at the operator's own network. */
  #dial(to: Destination, rule: Rule): Promise<Socket> {
    return this.#track(to, dialDirect(to, rule.wildcard));
  }

  async #track(to: Destination, connecting: Promise<Socket>): Promise<Socket> {
    try {
      const socket = await connecting;
      this.unreachable.delete(nameOf(to));
      return socket;
    } catch (error) {
      if (codeOf(error) === PRIVATE_ADDRESS) throw this.#block(to, "has a private address");
      if (this.unreachable.size < MAX_BLOCKED_HOSTS) this.unreachable.add(nameOf(to));
      throw error;
    }
  }

  #block(to: Destination, reason: string): Fault {
    const name = nameOf(to);
    if (this.blocked.size < MAX_BLOCKED_HOSTS) this.blocked.add(name);
    return new Fault("host-blocked", `${name} ${reason}.`, "The operator can allow it by name.");
  }
}

function nameOf(to: Destination): string {
  return (to.port === 80 || to.port === 443 ? to.host : authorityOf(to)).slice(0, 260);
}

function parseTarget(address: string): URL {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  throw new Fault("proxy-request-invalid", "This is the sandbox's proxy.", "Send a full http:// address, or CONNECT.");
}

function answerFor(error: unknown): { status: number; text: string } {
  if (!(error instanceof Fault)) return { status: 502, text: `The host could not be reached: ${messageOf(error)}\n` };
  return { status: error.code === "host-blocked" ? 403 : 400, text: `${error.message} ${error.remedy}\n` };
}

function refuse(response: ServerResponse, error: unknown): void {
  const { status, text } = answerFor(error);
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text);
}
