import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";

/** A socket with this lookup connects to the very addresses that were checked, so a name cannot change in between. */
export function checkedLookup(allows: (address: string) => boolean, refusal: (host: string) => Error): LookupFunction {
  return (host, options, done) =>
    lookup(host, { ...options, all: true }, (error, addresses) => {
      const first = addresses?.[0];
      if (error || !first || !addresses.every(({ address }) => allows(address))) done(error ?? refusal(host), []);
      else if (options.all) done(null, addresses);
      else done(null, first.address, first.family);
    });
}
