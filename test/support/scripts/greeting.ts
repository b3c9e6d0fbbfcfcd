import { hang, type Script, submit, write } from "../model/index.ts";

// The scripts of the shortest runs, in a repository that has only a README.

/** A trivial plan, unless `extra` says otherwise. */
export const plansGreeting = (extra = {}) =>
  submit({
    outcome: "plan",
    title: "Fix the greeting",
    summary: "The greeting is misspelt.",
    size: "trivial",
    criteria: ["The README greets correctly"],
    other: "Fix the greeting",
    ...extra,
  });

/** The shortest run that makes a commit: it gives the README that text. */
export const changesReadme = (text = "Welcome to the shop.", extra = {}): Record<string, Script> => ({
  planner: plansGreeting(),
  implementer: [
    write("README.md", `# Shop\n\n${text}\n`),
    submit({ summary: "Done.", commit_subject: "Change the greeting", ...extra }),
  ],
});

/** The shortest run of all: one model call, and no commit. */
export const answers = (answer = "It is fine as it is."): Record<string, Script> => ({
  planner: submit({ outcome: "answer", answer }),
});

export const neverPlans = (): Record<string, Script> => ({ planner: hang() });
