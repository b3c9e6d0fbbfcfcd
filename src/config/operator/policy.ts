import picomatch from "picomatch";
import type { SandboxPolicy } from "../../sandbox/sandbox.ts";
import type { Operator } from "./operator.ts";

/** What one repository's code may use. Code that is not `trusted`, such as a fork's, gets no grants. */
export function sandboxPolicy(operator: Operator, repositoryName: string, trusted: boolean): SandboxPolicy {
  const grants = operator.grants.filter(
    ({ repository }) =>
      trusted && (repository === "*" || picomatch.isMatch(repositoryName, repository, { nocase: true, dot: true })),
  );
  const services = new Map(grants.flatMap((grant) => grant.services).map((service) => [service.localPort, service]));
  return {
    ...operator.sandbox,
    allowedHosts: [...new Set([...operator.sandbox.allowedHosts, ...grants.flatMap(({ hosts }) => hosts)])],
    services: [...services.values()],
    env: Object.fromEntries(grants.flatMap(({ secrets }) => Object.entries(secrets))),
    hostEnv: operator.hostEnv,
  };
}
