import { submit, write } from "../../test/support/model/script.ts";
import { advocate, changesReadme, filesOf, lead } from "../../test/support/scripts/index.ts";
import { judge, medians, printTable, pssMib, repeated, seconds, whole } from "./figures.ts";
import { type Order, withServer } from "./traced-run.ts";

const SAMPLE_MS = 100;
const SCANNERS = 8;
const BASE = {
  "README.md": "# Shop\n\nWelcom to the shop.\n",
  ".github/orchestrate.yml": `commands:\n  check: test -f README.md\nswarm:\n  scanners: ${SCANNERS}\n`,
};

interface Workload {
  files?: Record<string, string>;
  order: Order;
}

const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const lineOf = (number: number): string => `export const price${number} = ${number} * 2;`;

function modules(count: number, lines: number): Record<string, string> {
  const text = (file: number): string =>
    `${upTo(lines)
      .map((line) => lineOf(file * lines + line))
      .join("\n")}\n`;
  return Object.fromEntries(upTo(count).map((file) => [`src/part-${file % 100}/module-${file}.js`, text(file)]));
}

/** A review by all scanners, each of which raises a finding in each of its files, or none. */
function review(pull: Record<string, string>, faulty: boolean): Workload {
  const paths = Object.keys(pull);
  const scopes = upTo(SCANNERS).map((scanner) => ({
    lens: "correctness",
    focus: "The prices",
    files: paths.filter((_, index) => index % SCANNERS === scanner),
  }));
  const charge = (file: string) => {
    const told = { title: `A price in ${file} is doubled`, problem: "It costs twice as much.", fix: "Halve it." };
    return { ...told, severity: "major", file, line: 1, quote: pull[file].split("\n")[0] };
  };
  const scripts: Order["scripts"] = {
    "team-lead": ({ prompt }) => (prompt.includes("Assign scopes") ? submit({ scopes }) : lead(() => ({}))),
    scanner: (request) => submit({ findings: faulty ? filesOf(request).map(charge) : [] }),
    prosecutor: advocate(),
    defender: advocate(),
  };
  return { order: { title: "Add prices", pull, words: "review", scripts, ends: faulty ? "partial" : "success" } };
}

/** Each stage commits a file, is checked and pushes, and the final gate then checks them all again. */
function stages(count: number): Workload {
  const list = upTo(count).map((index) => ({
    name: `step-${index}`,
    role: "implementer",
    prompt: `Write part-${index}.txt`,
    depends_on: index > 0 ? [`step-${index - 1}`] : [],
  }));
  const implementer = ({ prompt }) => [
    write(/Write (\S+)/.exec(prompt)[1], "Done.\n"),
    submit({ summary: "Written." }),
  ];
  return {
    files: { ".github/orchestrate/pipelines/long.yml": JSON.stringify({ stages: list }) },
    order: { title: "Write the parts", words: "run long", scripts: { implementer } },
  };
}

/** A typo in a repository of that many files. */
export function manyFiles(size: number): Workload {
  return { files: { ...BASE, ...modules(size, 5) }, order: { title: "Greet", scripts: changesReadme() } };
}

const DIMENSIONS: [unit: string, usual: number, workload: (size: number) => Workload][] = [
  ["files", 5000, manyFiles],
  ["lines of diff", 3000, (size) => review(modules(size / 100, 100), false)],
  ["findings", 20, (size) => review(modules(size, 5), true)],
  ["stages", 5, stages],
];

/** One whole run on a new server, and how far that server's memory rose above idle. */
function measure({ files, order }: Workload): Promise<{ ms: number; mib: number }> {
  return withServer(async ({ scenario, run }) => {
    const repo = scenario.repository({ files: { ...BASE, ...files } });
    const readings = [pssMib(scenario.server.pid)];
    const sampler = setInterval(() => readings.push(pssMib(scenario.server.pid)), SAMPLE_MS);
    const { wallMs } = await run(repo, order).finally(() => clearInterval(sampler));
    const lowest = readings.indexOf(Math.min(...readings));
    return { ms: wallMs, mib: Math.max(...readings.slice(lowest)) - readings[lowest] };
  });
}

export async function growth(repeats: number): Promise<void> {
  for (const [unit, size, workload] of DIMENSIONS) {
    const usual = medians(await repeated(repeats, () => measure(workload(size))));
    const large = medians(await repeated(repeats, () => measure(workload(10 * size))));
    printTable([
      [`${whole(size)} ${unit}`, seconds(usual.ms), `+${whole(usual.mib)} MiB`],
      [`${whole(10 * size)} ${unit}`, seconds(large.ms), `+${whole(large.mib)} MiB`],
    ]);
    const [time, memory] = [large.ms / usual.ms, large.mib / usual.mib];
    const figure = `Ten times the ${unit}: ${time.toFixed(1)} times the time and ${memory.toFixed(1)} times the memory`;
    judge(figure, "at most 10", time <= 10 && memory <= 10);
  }
}
