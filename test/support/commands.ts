import type { StandInRepository } from "./github/repository.ts";
import { type Shown, shown } from "./shown.ts";
import type { StandIns } from "./stand-ins.ts";

/** Gives a command on that issue or pull request, and waits until all that follows from it is published. */
export async function command(s: StandIns, repo: StandInRepository, number: number, words = ""): Promise<void> {
  await s.send(repo, number, words);
  await s.idle();
}

/** Opens a new issue and gives a command on it. */
export async function request(s: StandIns, repo: StandInRepository, words = "", body = "Please."): Promise<void> {
  const { number } = await repo.openIssue({ title: "Greet", body });
  await command(s, repo, number, words);
}

/** Gives a command on number 1, which is opened as an issue if need be, and gives what people then see. */
export async function orchestrate(s: StandIns, repo: StandInRepository, words = ""): Promise<Shown> {
  if (repo.issues.length === 0) await repo.openIssue({ title: "Charge for delivery", body: "It is free from 50." });
  await command(s, repo, 1, words);
  return shown(repo);
}
