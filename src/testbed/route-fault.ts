import type { Arrival } from "../browser/browser.ts";
import { Fault } from "../core/fault.ts";
import type { CommandResult } from "../sandbox/sandbox.ts";

export function loginWall(route: string, { status, finalUrl }: Arrival, log: string): Fault {
  const message =
    status === 401
      ? `The route ${route} gives 401 and asks for a login.`
      : `The route ${route} redirects to a login page, ${new URL(finalUrl).pathname}.`;
  return new Fault("login-wall", message, "Give the steps to log in as `app.login` in .github/orchestrate.yml.", {
    log,
  });
}

/** The settings that may help a route that answers with an error. */
export function statusRemedy(status: number): string {
  const setting = status === 404 ? "`app.routes` or `app.url`" : "`app.setup` or `app.env`";
  return `If the code is right, set ${setting} in .github/orchestrate.yml.`;
}

/** How Node, PostgreSQL's client, Go and Java say that a name could not be looked up. */
const FAILED_LOOKUP =
  /(?<=getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |could not translate host name "|dial tcp: lookup |UnknownHostException: )[a-z][\w.-]*\w/gi;

/**
 * A client that does not use the proxy, such as a database driver, is not among the blocked hosts: only its log tells.
 */
export function failedLookups(log: string): string[] {
  return [...new Set(log.match(FAILED_LOOKUP))]
    .filter((host) => host !== "localhost")
    .slice(0, 10)
    .map((host) => `${host} could not be looked up. The sandbox reaches only hosts and services that are granted.`);
}

const NO_BROWSER =
  /Executable doesn't exist|playwright install|Cypress (binary|executable)|No binary for Chrome|Could not find Chrome/;
const STALE_LOCK = /are in sync|OUTDATED_LOCKFILE|lockfile (needs to be updated|had changes|would have been modified)/;
/** How Node and Python say that a path could not be written. Node gives ENOENT for a new folder on a read-only mount. */
const WRITES_OUTSIDE =
  /(?:EROFS: .*|ENOENT: .* mkdir|Read-only file system:) '(\/(?:data|etc|var|srv|opt|app|usr)\b[^'\s]{0,100})'/;
const FONT_HOSTS = [
  ["fonts.googleapis.com", "fonts.gstatic.com"],
  ["use.typekit.net", "p.typekit.net"],
  ["api.fontshare.com", "cdn.fontshare.com"],
  ["fonts.bunny.net"],
  ["rsms.me"],
];

/** The fix for a failed command, where the cause lies in the sandbox and not in the code. */
export function commandRemedy(
  { output, timedOut, ending }: CommandResult,
  blocked: readonly string[],
): string | undefined {
  if (timedOut) return "If it is only slow, raise `command_timeout_seconds`.";
  if (ending.includes("MB of memory")) return "The operator can raise ORCHESTRATE_MEMORY_MB.";
  return remedyFromLog(output, blocked);
}

/** The cause and the fix, where a log shows something that the sandbox lacks or refuses. */
export function remedyFromLog(log: string, blocked: readonly string[]): string | undefined {
  if (NO_BROWSER.test(log)) {
    return "It needs a browser of its own, which is not installed. Point it at the system's Chromium, or set a command that needs none in `commands`.";
  }
  if (STALE_LOCK.test(log))
    return "The lock file does not match the manifest. Update it with the package manager, and commit it.";
  const outside = WRITES_OUTSIDE.exec(log)?.[1];
  if (outside)
    return `It writes to ${outside}, and the sandbox can write only in the repository, /tmp and the home folder. Give it another path, as with a variable in \`app.env\`.`;
  // npm tries codeload.github.com in silence, and names only github.com, where it then fails too.
  const named = blocked.filter((host) => log.includes(host.replace(/:\d+$/, "")));
  const needed = blocked.filter((host) => named.some((other) => `.${host}`.endsWith(`.${other}`)));
  if (needed.length > 0)
    return `It could not reach ${[...new Set([...needed, ...fontHostsOf(needed)])].join(", ")}. The operator can grant a host to this repository.`;
  const program = /(?:^|: )([\w.-]+): (?:command )?not found$/m.exec(log)?.[1];
  return (
    program &&
    `The sandbox has no program ${program}. Add it to the project's packages, or to \`tools\` or ORCHESTRATE_TOOLCHAINS.`
  );
}

/** Package managers seldom name the host when a proxy fails them: pip says that it found no such package. */
export function unreachableRemedy(hosts: readonly string[]): string | undefined {
  if (hosts.length === 0) return undefined;
  return `The sandbox allows ${hosts.join(", ")}, but this machine could not connect to it. The operator can check its network and HTTPS_PROXY, or name a mirror in the package manager's own settings.`;
}

/** A route's fault, with blocked hosts as its cause if a request of the server's or of the page's was refused. */
export function withBlockedCause(fault: Fault, log: string, blocked: readonly string[]): Fault {
  const refused = /fetch failed|ECONNREFUSED|allow-list|ERR_TUNNEL/.test(log + fault.message);
  const hosts = blocked.filter((host) => !FONT_HOSTS.flat().includes(host));
  if (hosts.length === 0 || !(refused || hosts.some((host) => fault.message.includes(host)))) return fault;
  const remedy = `A request failed, and the sandbox blocked ${hosts.join(", ")}. The operator can grant a host to this repository.`;
  return new Fault(fault.code, fault.message, remedy);
}

/** A font's stylesheet and its files have different hosts, and the second is asked for only once the first answers. */
function fontHostsOf(hosts: readonly string[]): string[] {
  return FONT_HOSTS.filter((group) => group.some((host) => hosts.includes(host))).flat();
}

/** Names the blocked hosts, and says how to get the web fonts among them into the pictures. */
export function blockedHostsNote(hosts: readonly string[]): string {
  const fonts = fontHostsOf(hosts);
  const forFonts = ` Pictures show a fallback font until the operator adds ${fonts.join(",")} to ORCHESTRATE_ALLOWED_HOSTS.`;
  return `The sandbox blocked ${hosts.join(", ")}. The operator can grant a host to this repository.${fonts.length > 0 ? forFonts : ""}`;
}
