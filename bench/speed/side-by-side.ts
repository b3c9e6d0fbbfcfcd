import { issue, scripts } from "../../demo/script.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { judge, medians, percent, printTable, repeated, seconds, whole } from "./figures.ts";
import { manyFiles } from "./growth.ts";
import { buildRelease } from "./release.ts";
import { cachedShare, costUsd, inputTokens } from "./tokens.ts";
import { withServer } from "./traced-run.ts";

type Figures = Record<string, number>;

/** Measures the first release and this checkout in turn, so that both meet the machine in the same state. */
async function inTurn<T extends Figures>(repeats: number, measure: (root: string) => Promise<T>): Promise<[T, T]> {
  const release = buildRelease();
  const pairs = await repeated(repeats, async () => [await measure(release), await measure(projectPath(""))]);
  return [medians(pairs.map(([released]) => released)), medians(pairs.map(([, now]) => now))];
}

function judgeRatio(what: string, released: number, now: number, most: number): void {
  judge(`${what} is ${(now / released).toFixed(2)} of the release's`, `at most ${most}`, now / released <= most);
}

/** The demo's feature on a new server at 8 s a turn, and then again in another issue at 2 s. */
function feature(root: string) {
  // The first release cannot assert that something is within the viewport.
  const qa =
    root !== projectPath("")
      ? JSON.parse(JSON.stringify(scripts.qa).replace('"in-viewport"', '"visible"'))
      : scripts.qa;
  const order = { ...issue, scripts: { ...scripts, qa } };
  return withServer(async ({ scenario, run }) => {
    const repo = scenario.repository({ folder: projectPath("examples/tasks") });
    const { wallMs: coldMs, requests } = await run(repo, { ...order, turnMs: 8000 });
    const { wallMs: warmMs } = await run(repo, { ...order, turnMs: 2000 });
    const [calls, tokens] = [requests.length, inputTokens(requests)];
    return { coldMs, warmMs, calls, tokens, usd: costUsd(requests), cached: cachedShare(requests) };
  }, root);
}

export async function besideRelease(repeats: number): Promise<void> {
  const [released, now] = await inTurn(repeats, feature);
  const row = (name: string, { coldMs, warmMs, calls, tokens, cached, usd }: typeof now): string[] => [
    ...[name, seconds(coldMs), seconds(warmMs)],
    ...[whole(calls), whole(tokens), percent(cached), `$${usd.toFixed(3)}`],
  ];
  printTable([
    ["", "8 s a turn", "2 s, seen before", "Calls", "Input tokens", "From the cache", "Cost"],
    row("First release", released),
    row("Now", now),
  ]);
  judgeRatio("The time at 8 s a turn", released.coldMs, now.coldMs, 0.8);
  judgeRatio("The time at 2 s a turn on a known repository", released.warmMs, now.warmMs, 1);
  judgeRatio("The cost", released.usd, now.usd, 0.8);
  judge(`${percent(now.cached)} of the run's input is read from the cache`, "70%", now.cached >= 0.7);
}

export async function largeRepository(repeats: number): Promise<void> {
  const { files, order } = manyFiles(50_000);
  const [released, now] = await inTurn(repeats, (root) =>
    withServer(async ({ scenario, run }) => {
      const { wallMs, silenceMs } = await run(scenario.repository({ files }), order);
      return { wallMs, silenceMs };
    }, root),
  );
  printTable([
    ["50,000 files", "Whole run", "Longest silence"],
    ["First release", ...Object.values(released).map(seconds)],
    ["Now", ...Object.values(now).map(seconds)],
  ]);
  judgeRatio("The time", released.wallMs, now.wallMs, 0.5);
  judge(`The longest silence is ${seconds(now.silenceMs)}`, "under 10 s", now.silenceMs < 10_000);
}
