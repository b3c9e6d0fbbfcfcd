import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Logger } from "pino";
import { Fault } from "../../core/fault.ts";
import { type CreatedApp, convertManifest, type Manifest, readManifest } from "../../github/manifest.ts";
import { html } from "../../report/html/markup.ts";
import { sameSecret } from "../http/access.ts";
import { type Exchange, listen, type Route, readBody, sendPage, sendText } from "../http/server.ts";
import { type Answers, readAnswers, registration, type ServerAddresses } from "./answers.ts";
import { confirmationPage, donePage, failurePage, questionsPage, setupPolicy } from "./pages.ts";
import { assertSavable, saveVariables } from "./save-variables.ts";

export interface SetupOptions extends ServerAddresses {
  port: number;
  envFile: string;
  /** The form's initial values. */
  organisation: string;
  address: string;
  hasModelKey: boolean;
  /** The server starts by itself afterwards. */
  serves: boolean;
  log: Logger;
}

export interface Registered {
  slug: string;
  installUrl: string;
}

export interface SetupServer {
  /** The address holds a secret, since other users and other sites in the browser can reach loopback too. */
  url: string;
  port: number;
  /** Resolves when the credentials are saved. */
  registered: Promise<Registered>;
  close(): Promise<void>;
}

const LARGEST_FORM = 16_384;

export async function startSetup(options: SetupOptions): Promise<SetupServer> {
  await assertSavable(options.envFile);
  const flow = new Flow(options, await readManifest());
  const at = { host: "127.0.0.1", port: options.port };
  const http = await listen(flow.routes(), at, options.log).catch((cause: unknown) => {
    if (!(cause instanceof Fault)) throw cause;
    throw new Fault(cause.code, cause.message, "Give another `--port`, or leave it out.", { cause });
  });
  const registered = once(flow.events, "saved").then(([app]) => app as Registered);
  return { url: `${http.url}/?state=${flow.state}`, port: http.port, registered, close: http.close };
}

/** The three steps of GitHub's manifest flow. */
class Flow {
  readonly state = randomBytes(16).toString("hex");
  readonly events = new EventEmitter();
  readonly #options: SetupOptions;
  readonly #manifest: Manifest;
  /** The Apps by set-up code. A code works once, so its App is kept for a reload after a failed save. */
  readonly #apps = new Map<string, CreatedApp>();
  /** The answers of each submitted form, since several tabs may send one. GitHub hands the index back in the path. */
  readonly #answers: Answers[] = [];

  constructor(options: SetupOptions, manifest: Manifest) {
    this.#options = options;
    this.#manifest = manifest;
  }

  routes(): Route[] {
    const guarded =
      (step: Route["handle"]): Route["handle"] =>
      (exchange) =>
        sameSecret(exchange.url.searchParams.get("state"), this.state)
          ? step(exchange)
          : sendText(exchange.response, 403, "Open the whole address that the terminal shows.");
    return [
      { method: "GET", path: "/", handle: guarded((exchange) => this.#ask(exchange)) },
      { method: "POST", path: "/", handle: guarded((exchange) => this.#confirm(exchange)) },
      { method: "GET", path: /^\/created\/(?<form>\d+)$/, handle: guarded((exchange) => this.#finish(exchange)) },
    ];
  }

  #send({ response }: Exchange, status: number, page: string): void {
    sendPage(response, status, page, setupPolicy(this.#options.hosts.serverUrl));
  }

  #ask(exchange: Exchange): void {
    const { organisation, address, hasModelKey } = this.#options;
    this.#send(exchange, 200, questionsPage({ organisation, address, modelKey: "" }, { asksForKey: !hasModelKey }));
  }

  async #confirm(exchange: Exchange): Promise<void> {
    const body = await readBody(exchange, LARGEST_FORM);
    if (!body) return;
    const form = new URLSearchParams(body.toString());
    const field = (name: string): string => form.get(name) ?? "";
    const typed = { organisation: field("organisation"), address: field("address"), modelKey: field("modelKey") };
    try {
      const answers = readAnswers(typed, this.#options);
      // The address that the browser used, which differs from ours at the near end of an SSH tunnel.
      const redirectUrl = `http://${exchange.request.headers.host}/created/${this.#answers.push(answers) - 1}`;
      const at = { hosts: this.#options.hosts, redirectUrl, state: this.state };
      this.#send(exchange, 200, confirmationPage(this.#manifest, answers, registration(this.#manifest, answers, at)));
    } catch (fault) {
      if (!(fault instanceof Fault)) throw fault;
      this.#send(exchange, 422, questionsPage(typed, { asksForKey: !this.#options.hasModelKey, fault }));
    }
  }

  async #finish(exchange: Exchange): Promise<void> {
    const { envFile, serves, hasModelKey, hosts } = this.#options;
    const code = exchange.url.searchParams.get("code");
    const answers = this.#answers[Number(exchange.params.form)];
    const again = html`<a href="/?state=${this.state}">Start again</a>.`;
    if (!code || !answers) return this.#send(exchange, 400, failurePage("GitHub sent no set-up code.", again));
    try {
      const app = this.#apps.get(code) ?? (await convertManifest(code, hosts));
      this.#apps.set(code, app);
      await saveVariables(envFile, { ...credentials(app), ...answers.variables });
      const installUrl = `${app.url}/installations/new`;
      const hasKey = hasModelKey || "ANTHROPIC_API_KEY" in answers.variables;
      this.#send(exchange, 200, donePage({ installUrl, envFile, serves, hasKey }));
      this.events.emit("saved", { slug: app.slug, installUrl });
    } catch (fault) {
      if (!(fault instanceof Fault)) throw fault;
      const spent = fault.code === "manifest-code";
      const remedy = spent ? again : `${fault.remedy} Then reload this page, with the command still running.`;
      this.#send(exchange, spent ? 400 : 500, failurePage(fault.message, remedy));
    }
  }
}

/** The key goes on one line, as Base64, which every reader of `.env` files takes. */
function credentials({ appId, privateKey, webhookSecret }: CreatedApp): Record<string, string> {
  const key = Buffer.from(privateKey).toString("base64");
  return { APP_ID: String(appId), PRIVATE_KEY: key, WEBHOOK_SECRET: webhookSecret ?? "" };
}
