import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";
import { Agent, type RequestInit as AgentRequestInit, fetch } from "undici";
import { checkedLookup } from "../../sandbox/network/dial.ts";

export interface PublicFetch {
  fetch(url: string | URL, init?: RequestInit): Promise<Response>;
  close(): Promise<void>;
}

const LARGEST_RESPONSE_BYTES = 32 * 1024 * 1024;
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** False for loopback, private, link-local and reserved addresses in every spelling, and for this host's own. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.range() !== "unicast" || (parsed.kind() === "ipv6" && !parsed.match(GLOBAL_IPV6))) return false;
  const own = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return !own.some((entry) => ipaddr.process(entry.address).toString() === parsed.toString());
}

function refusal(host: string): Error {
  return new Error(`${host} is not a public address, and only the operator can allow a private one`);
}

/**
 * A `fetch` for addresses that a repository chose, which reaches only public hosts. It follows no redirect, so the
 * caller has to fetch the new address through it, where that is checked like the first.
 */
export function createPublicFetch(allows: (address: string) => boolean = isPublicAddress): PublicFetch {
  const dispatcher = new Agent({
    connect: { lookup: checkedLookup(allows, refusal) },
    maxResponseSize: LARGEST_RESPONSE_BYTES,
  });
  return {
    async fetch(url, init) {
      const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
      // A literal address is never looked up.
      if (isIP(host) && !allows(host)) throw refusal(host);
      const response = await fetch(url, { ...(init as AgentRequestInit), redirect: "manual", dispatcher });
      return response as unknown as Response;
    },
    close: () => dispatcher.destroy(),
  };
}
