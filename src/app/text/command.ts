import { distance } from "fastest-levenshtein";
import { readLesson } from "../../core/team-memory.ts";
import type { CommandLine } from "./command-line.ts";

type Work =
  | { kind: "task"; text: string }
  | { kind: "run"; pipeline: string; text: string }
  | { kind: "review"; fix: boolean }
  | { kind: "resume"; text: string }
  | { kind: "approve" }
  | { kind: "update" };

export type WorkCommand = Work & { budgetUsd?: number };

export type Command =
  | WorkCommand
  | { kind: "dismiss"; id: string; reason: string }
  | { kind: "remember"; text: string; paths: string[] }
  | { kind: "forget"; id: string }
  | { kind: "memory" }
  | { kind: "cancel" }
  | { kind: "status" }
  | { kind: "help" }
  /** `problem` is our own sentence, and `typed` the part of the person's line that it is about. */
  | { kind: "usage"; problem: string; typed?: string };

/** The facts that decide whether a word is a subcommand or the start of a task. */
export interface CommandContext {
  pipelines: readonly string[];
  hasUnfinishedRun: boolean;
}

const SUBCOMMANDS = ["review", "swarm", "resume", "dismiss", "approve", "update", "cancel", "status", "help"];

const SWARM_PHRASES = [
  "swarm",
  "adversarial swarm",
  "adversarial review",
  "devil's advocate",
  "devils advocate",
  "agent debate",
  "swarm review",
  "start swarm",
  "schwarm starten",
  "teufels advokat",
  "adversarialer review",
];

// Phones turn two hyphens into a dash.
const OPTION = /^(?:--|[—–])([a-z][\w-]*)(?:=(.*))?$/i;
const AMOUNT = /^\$?(\d+(?:\.\d+)?|\.\d+|\d+,\d{1,2})(?:\$|usd)?$/i;

interface Word {
  text: string;
  start: number;
  end: number;
}

interface Options {
  budgetUsd?: number;
  fix: boolean;
  /** The words that are left. */
  words: Word[];
}

type Usage = Extract<Command, { kind: "usage" }>;

export function parseCommand({ line, below }: CommandLine, context: CommandContext): Command {
  // The colon is what tells a lesson from a task such as "remember the last tab". A lesson has no options.
  const lesson = /^remember\s*[:：](.*)$/is.exec(`${line}\n${below}`)?.[1]?.trim();
  if (lesson === "") return usage("`remember:` needs the lesson after it");
  if (lesson) return { kind: "remember", ...readLesson(lesson) };
  const words = [...line.matchAll(/\S+/g)].map(({ 0: text, index }) => ({
    text,
    start: index,
    end: index + text.length,
  }));
  const options = readOptions(words, context);
  if ("kind" in options) return options;
  const textFrom = (index: number): string => [joinWords(line, options.words.slice(index)), below].join("\n").trim();
  const command = readSubcommand(options, textFrom, context);
  if (command.kind === "usage") return command;
  if (options.fix && command.kind !== "review") return usage("Only `review` takes this option", "--fix");
  if (options.budgetUsd === undefined) return command;
  if (!startsWork(command))
    return usage(`\`${command.kind}\` starts no work, so it does not take this option`, "--budget");
  return { ...command, budgetUsd: options.budgetUsd };
}

export function startsWork(command: Command): command is WorkCommand {
  return ["task", "run", "review", "resume", "approve", "update"].includes(command.kind);
}

function usage(problem: string, typed?: string): Usage {
  return { kind: "usage", problem, typed };
}

function phraseOf(words: readonly Word[]): string {
  const phrase = words.map((word) => word.text).join(" ");
  return phrase
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[.!?:,]$/, "");
}

/** Keeps the spacing that was typed, except where an option was taken out. */
function joinWords(line: string, words: readonly Word[]): string {
  return words
    .map((word, index) => {
      const gap = line.slice(words[index - 1]?.end ?? word.start, word.start);
      return (gap.trim() === "" ? gap : " ") + word.text;
    })
    .join("");
}

function findPipeline(word: Word | undefined, context: CommandContext): string | undefined {
  return word && context.pipelines.find((name) => name.toLowerCase() === phraseOf([word]));
}

/** Options come before the text, and `--budget` may also end the line. Within the text, dashes are just text. */
function readOptions(all: readonly Word[], context: CommandContext): Options | Usage {
  const options: Options = { fix: false, words: [] };
  for (let index = 0; index < all.length; index++) {
    const word = all[index] as Word;
    const [, name, attached] = OPTION.exec(word.text) ?? [];
    const isBudget = name?.toLowerCase() === "budget";
    const last = isBudget && attached === undefined ? index + 1 : index;
    const amount = AMOUNT.exec(attached ?? all[last]?.text ?? "")?.[1];
    const endsLine = isBudget && last === all.length - 1 && /\d/.test(all[last]?.text ?? "");
    if (name === undefined || !(endsLine || precedesText(options.words, context))) options.words.push(word);
    else if (isBudget) {
      options.budgetUsd = Number(amount?.replace(",", "."));
      if (!(options.budgetUsd > 0 && Number.isFinite(options.budgetUsd))) {
        return usage("`--budget` takes an amount of US dollars above 0, as in `--budget 5`");
      }
      index = last;
    } else if (name.toLowerCase() === "fix" && attached === undefined) options.fix = true;
    else return usage("There is no such option", word.text);
  }
  return options;
}

function precedesText(words: readonly Word[], context: CommandContext): boolean {
  if (words.length > 2) return false;
  const phrase = phraseOf(words);
  if (phraseOf(words.slice(0, 1)) === "run") return words.length === 1 || findPipeline(words[1], context) !== undefined;
  return words.length === 0 || SUBCOMMANDS.includes(phrase) || SWARM_PHRASES.includes(phrase);
}

function readSubcommand(
  { words, fix }: Options,
  textFrom: (index: number) => string,
  context: CommandContext,
): Command {
  const phrase = phraseOf(words);
  const first = phraseOf(words.slice(0, 1));
  if (SWARM_PHRASES.includes(phrase)) return { kind: "review", fix: true };
  if (phrase === "review") return { kind: "review", fix };
  if (phrase === "approve" || phrase === "update" || phrase === "cancel" || phrase === "status" || phrase === "help") {
    return { kind: phrase };
  }
  if (phrase === "memory") return { kind: phrase };
  if (phrase === "forget") return usage("`forget` needs the id of a lesson or a standing check, as in `forget L1`");
  const [, letter, entry] = /^forget `?([ls])(\d+)`?$/.exec(phrase) ?? [];
  if (letter) return { kind: "forget", id: `${letter.toUpperCase()}${Number(entry)}` };
  if (phrase === "run") return usage("`run` needs the name of a pipeline");
  if (phrase === "dismiss") return usage("`dismiss` needs the id of a finding, as in `dismiss F001`");
  if (first === "resume" && (words.length === 1 || context.hasUnfinishedRun))
    return { kind: "resume", text: textFrom(1) };
  const pipeline = first === "run" && findPipeline(words[1], context);
  if (pipeline) return { kind: "run", pipeline, text: textFrom(2) };
  const finding = first === "dismiss" && /^`?f(\d+)`?$/.exec(phraseOf(words.slice(1, 2)))?.[1];
  if (finding) return { kind: "dismiss", id: `F${finding.padStart(3, "0")}`, reason: textFrom(2) };
  const criterion = first === "dismiss" && /^`?c(\d+)`?$/.exec(phraseOf(words.slice(1, 2)))?.[1];
  if (criterion) return { kind: "dismiss", id: `C${Number(criterion)}`, reason: textFrom(2) };
  // A typo such as `cancle` would otherwise be paid for as a task.
  const meant = words.length === 1 && SUBCOMMANDS.find((name) => isTypo(phrase, name));
  if (meant) return usage(`If you meant \`${meant}\`, it is misspelt`, phrase);
  return { kind: "task", text: textFrom(0) };
}

function isTypo(typed: string, name: string): boolean {
  const letters = (word: string): string => [...word].sort().join("");
  return distance(typed, name) === 1 || (distance(typed, name) === 2 && letters(typed) === letters(name));
}
