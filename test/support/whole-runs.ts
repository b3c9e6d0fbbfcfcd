import type { StandInRepository } from "./github/stand-in.ts";
import { call, type Reply, type Script, submit, write } from "./model/index.ts";
import type { Scenario } from "./scenario.ts";

export const README = { "README.md": "# Shop\n\nWelcom to the shop.\n" };
export const SETTINGS = ".github/orchestrate.yml";
export const pipelineFile = (name: string) => `.github/orchestrate/pipelines/${name}.yml`;
export const profileFile = (name: string) => `.github/orchestrate/agents/${name}`;

export const done = (summary = "Done.", extra = {}) => submit({ summary, ...extra });
export const findingIds = (prompt: string) => [...new Set(prompt.match(/\bF\d{3}\b/g))];

/** A fixer that takes these steps, and reports every finding as fixed. */
export const fixes =
  (...steps: Reply[]): Script =>
  ({ prompt }) => [
    ...steps,
    submit({ results: findingIds(prompt).map((id) => ({ id, outcome: "fixed", note: "Mended." })) }),
  ];

export const findsCause = submit({ root_cause: "A line is missing.", fix: "Add it." });

/** A builder that writes these files. */
export const builds = (files: Record<string, string>, answer = {}): Reply[] => [
  ...Object.entries(files).map(([path, content]) => write(path, content)),
  done("Done.", answer),
];

/** QA checks the first criterion with that command, and the swarm finds nothing in those files. */
export const passesReviews = (command: string, files: string[]): Record<string, Script> => ({
  qa: [
    call("criterion", { number: 1 }),
    call("probe", { command, output_includes: "" }),
    done("It works.", {
      criteria: [
        { number: 1, status: "passed", note: "Seen." },
        { number: 2, status: "not-checked", note: "There are no such states." },
      ],
    }),
  ],
  "team-lead": submit({ scopes: [{ lens: "correctness", focus: "All of it", files }] }),
  scanner: submit({ findings: [] }),
});

/** Comments, and waits until all that follows from it is published. */
export async function command(s: Scenario, repo: StandInRepository, number: number, words = ""): Promise<void> {
  await repo.comment(number, `/orchestrate ${words}`.trim());
  await s.idle();
}

/** Opens an issue and gives a command on it. */
export async function request(s: Scenario, repo: StandInRepository, words = "", body = "Please."): Promise<void> {
  const { number } = await repo.openIssue({ title: "Greet", body });
  await command(s, repo, number, words);
}

/** The newest status comment on a thread, without Markdown's escapes. */
export function statusOf(repo: StandInRepository, number: number): string {
  const { body } = repo.botComments(number).findLast((comment) => /^### .*[\s\S]* pipeline/.test(comment.body));
  return body.replaceAll(/\\(?=[^\w\s])/g, "").replaceAll("&nbsp;", " ");
}

export const subjectsOf = (repo: StandInRepository, branch = repo.pull().branch) =>
  repo.commits(branch).map(({ subject }) => subject);
