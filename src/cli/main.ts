#!/usr/bin/env node
import { createProgram, dollars, examples, issueNumber, runCommandLine, withEnvFile } from "./program.ts";

const program = createProgram();

/** Each action imports its command only when it runs, so that `--help` stays fast. */
async function exitWith(status: Promise<number>): Promise<void> {
  process.exitCode = await status;
}

/** For `serve`, `setup` and `doctor` only: the other commands run in a repository, whose `.env` is not ours. */
function operatorEnv(): NodeJS.ProcessEnv {
  return withEnvFile(process.env, ".env");
}

const BUDGET = "the most that the run may spend in all, in US dollars";

program
  .command("run")
  .description("build a task on a new branch of the repository here, without GitHub")
  .argument("<task...>", "what to do")
  .option("--pipeline <name>", "the pipeline to run", "feature")
  .option("--budget <usd>", BUDGET, dollars)
  .option("--json", "print one JSON document")
  .addHelpText("after", examples('orchestrate run "Add a search field to the task list" --budget 5'))
  .action(async (task, options) => exitWith((await import("./commands/run.ts")).run(task, options, process.env)));

program
  .command("review")
  .description("have the swarm review the commits of the current branch")
  .option("--base <ref>", "the branch, tag or commit to compare with (default: the default branch)")
  .option("--fix", "also fix what it finds, on a new branch")
  .option("--budget <usd>", BUDGET, dollars)
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate review", "orchestrate review --base HEAD~3 --fix"))
  .action(async (options) => exitWith((await import("./commands/review.ts")).run(options, process.env)));

program
  .command("resume")
  .description("continue the last run here, or approve its plan")
  .argument("[text...]", "guidance, answers to the planner's questions, or changes to the plan")
  .option("--budget <usd>", BUDGET, dollars)
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate resume", 'orchestrate resume "Keep the old endpoint" --budget 15'))
  .action(async (text, options) => exitWith((await import("./commands/resume.ts")).run(text, options, process.env)));

program
  .command("check")
  .description("validate the settings, profiles and pipelines here, and show what was detected")
  .option("--run", "also install, start the app, take a screenshot, check and test, with no model")
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate check", "orchestrate check --json", "orchestrate check --run"))
  .action(async (options) => exitWith((await import("./commands/check.ts")).run(options, process.env)));

program
  .command("init")
  .description(
    "write the settings for the repository here: as detected, or with a key as an agent finds that they work",
  )
  .option("--budget <usd>", "the most that the agent may spend, in US dollars", dollars)
  .addHelpText("after", examples("orchestrate init", "orchestrate init --budget 1"))
  .action(async (options) => exitWith((await import("./commands/init.ts")).run(options, process.env)));

program
  .command("memory")
  .description("list the lessons and standing checks of the repository here")
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate memory"))
  .action(async (options) => exitWith((await import("./commands/memory.ts")).list(options, process.env)));

program
  .command("remember")
  .description("add a lesson, which later runs here follow")
  .argument("<text...>", "the lesson")
  .addHelpText("after", examples('orchestrate remember "in src/billing/**: Money is in cents"'))
  .action(async (text) => exitWith((await import("./commands/memory.ts")).remember(text, process.env)));

program
  .command("forget")
  .description("remove a lesson or a standing check")
  .argument("<id>", "its id, such as L1 or S2")
  .addHelpText("after", examples("orchestrate forget L1"))
  .action(async (id) => exitWith((await import("./commands/memory.ts")).forget(id, process.env)));

program
  .command("flows")
  .description("use the standing checks outside Orchestrate")
  .addHelpText("after", examples("orchestrate flows export"))
  .command("export")
  .description("write those that use only a browser as Playwright tests")
  .option("--out <folder>", "where the file goes", "flows")
  .addHelpText("after", examples("orchestrate flows export", "orchestrate flows export --out e2e"))
  .action(async (options) => exitWith((await import("./commands/flows.ts")).exportFlows(options, process.env)));

program
  .command("serve")
  .description("run the GitHub App: take its webhooks and work on its runs")
  .option("--role <role>", "web or worker, to be only that one; needs DATABASE_URL")
  .option("--setup", "when there is no App yet, register one first")
  .addHelpText("after", examples("orchestrate serve", "orchestrate serve --role worker"))
  .action(async (options) => {
    if (options.setup) await (await import("./commands/setup.ts")).setUpIfNeeded(operatorEnv());
    await exitWith((await import("./commands/serve.ts")).run(options, operatorEnv()));
  });

program
  .command("action")
  .description("in a GitHub Actions job, handle the job's event to its end")
  .option("--no-run", "answer the event and queue its run, but leave the run to a later step or job")
  .option("--thread <number>", "skip the event, and take up what is queued on that issue or pull request", issueNumber)
  .addHelpText("after", examples("orchestrate action", "orchestrate action --thread 12"))
  .action(async (options) => exitWith((await import("./commands/action.ts")).run(options, process.env)));

program
  .command("setup")
  .description("register a GitHub App in your browser, and save its credentials in .env")
  .option("--action [uses]", "write a GitHub Actions workflow instead, which uses that owner/name@ref")
  .option("--org <name>", "the organisation that is to own it (default: your own account)")
  .option("--url <address>", "this server's public address, or a smee channel")
  .option("--port <port>", "where the page is served, on loopback (default: any free port)")
  .addHelpText(
    "after",
    examples(
      "orchestrate setup",
      "orchestrate setup --org acme --url https://bot.example.com",
      "orchestrate setup --action acme/orchestrate@main",
    ),
  )
  .action(async (options) => {
    if (options.action) return exitWith((await import("./commands/setup-action.ts")).run(options.action, process.env));
    return exitWith((await import("./commands/setup.ts")).run(options, operatorEnv()));
  });

program
  .command("doctor")
  .description("check this machine, the models and the App, and say how to fix what fails")
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate doctor", "orchestrate doctor --json"))
  .action(async (options) => exitWith((await import("./commands/doctor.ts")).run(options, operatorEnv())));

program
  .command("inspect")
  .description("measure a page at every width, and write a report with each fault marked")
  .argument("<url>", "the page's address, or the path of an HTML file")
  .option("--steps <file>", "a YAML list of browser steps that reach the state to measure")
  .option("--json", "print one JSON document")
  .addHelpText(
    "after",
    examples(
      "orchestrate inspect localhost:5173/cart",
      "orchestrate inspect dist/index.html --steps open-dialog.yml --json",
    ),
  )
  .action(async (url, options) => exitWith((await import("./commands/inspect.ts")).run(url, options, process.env)));

await runCommandLine(program, process.argv.slice(2));
