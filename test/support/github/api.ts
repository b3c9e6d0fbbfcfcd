import { operations } from "./operations.ts";
import { appRoutes } from "./routes/apps.ts";
import { checkRoutes } from "./routes/checks.ts";
import { contentRoutes } from "./routes/contents.ts";
import { graphqlRoutes } from "./routes/graphql.ts";
import { issueRoutes } from "./routes/issues.ts";
import { pullRoutes } from "./routes/pulls.ts";
import type { Call, Routes } from "./routes/route.ts";
import type { Incoming, Resolved, Services } from "./server.ts";
import { allows } from "./tokens.ts";
import { APP, found, Refusal } from "./world.ts";

const ROUTES: Routes = {
  ...appRoutes,
  ...checkRoutes,
  ...contentRoutes,
  ...graphqlRoutes,
  ...issueRoutes,
  ...pullRoutes,
};

export function resolveApi(services: Services, incoming: Incoming): Resolved | undefined {
  const { world } = services;
  const { method, url, headers } = incoming;
  const prefix = world.apiUrl.slice(world.url.length);
  const isGraphql = method === "POST" && url.pathname === (prefix ? "/api/graphql" : "/graphql");
  const rest = url.pathname.startsWith(`${prefix}/`)
    ? operations.match(method, url.pathname.slice(prefix.length))
    : undefined;
  if (!rest && !isGraphql) return undefined;

  const body = incoming.body.length > 0 ? JSON.parse(incoming.body.toString()) : undefined;
  const route =
    rest?.operation.id ??
    Object.keys(graphqlRoutes).find((id) => new RegExp(`\\b${id.split("/")[1]} ?[({]`).test(body.query));
  if (!route) return undefined;
  const params = rest?.params ?? {};
  const isWrite = isGraphql ? body.query.startsWith("mutation") : method !== "GET" && "repo" in params;

  const handle = () => {
    const [needs, act] = ROUTES[route];
    const query = Object.fromEntries(url.searchParams);
    const call = { ...services, url, accept: headers.accept ?? "", params, query, body } as Call;
    authorise(call, route, needs, /^(?:bearer|token) (.+)$/i.exec(headers.authorization ?? "")?.[1]);
    const problem = rest && operations.problem(rest.operation, query, body);
    if (problem) {
      world.violation(`${route} does not fit GitHub's description: ${problem}`);
      throw new Refusal(422, "Invalid request");
    }
    if (isWrite && call.repo?.archived) throw new Refusal(403, "Repository was archived so is read-only.");
    return act(call);
  };
  return { route, isWrite, body, handle };
}

function authorise(call: Call, route: string, needs: string, secret: string | undefined): void {
  if (needs === "jwt") call.tokens.checkJwt(secret);
  if (needs === "jwt" || needs === "anyone") return;
  call.token = call.tokens.check(secret);
  if (call.params.repo !== undefined) {
    call.repo = found(call.world.repository(call.params.owner, call.params.repo));
    if (call.token.repositories?.includes(call.repo.name) === false) throw new Refusal(404, "Not Found");
  }
  for (const needed of needs.split(" ")) {
    if (!allows(APP.permissions, needed)) call.world.violation(`${route} needs ${needed}, which app.yml lacks`);
    if (!allows(call.token.permissions, needed)) throw new Refusal(403, "Resource not accessible by integration");
  }
}
