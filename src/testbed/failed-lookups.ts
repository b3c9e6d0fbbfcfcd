/** How Node, PostgreSQL's client, Go and Java say that a name could not be looked up. */
const FAILED_LOOKUP =
  /(?<=getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |could not translate host name "|dial tcp: lookup |UnknownHostException: )[a-z][\w.-]*\w/gi;

/** A client that goes round the proxy, as a database's does, is not among the blocked hosts, and shows only in the log. */
export function failedLookups(log: string): string[] {
  return [...new Set(log.match(FAILED_LOOKUP))]
    .filter((host) => host !== "localhost")
    .slice(0, 10)
    .map((host) => `${host} could not be looked up. The sandbox reaches only hosts and services that are granted.`);
}
