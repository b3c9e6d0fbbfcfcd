import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** By path: the content, null to delete it, or the content with a git mode such as `100755` or `120000`. */
export type Files = Record<string, string | Buffer | null | { content: string | Buffer; mode: string }>;

export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

const CONFIG = `[http]
receivepack = true
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[receive]
hideRefs = refs/pull
autogc = false
`;

// Runs for the App's pushes only, since people's commits are written straight into the repository.
const UPDATE_HOOK = `#!/bin/sh
set -f
for rule in $PROTECTED_BRANCHES; do
  case "$1" in refs/heads/$rule)
    echo "error: GH013: Repository rule violations found for $1."
    echo "- Changes must be made through a pull request."
    exit 1
  esac
done
case "$3" in *[!0]*) ;; *) exit 0 ;; esac
case "$1" in refs/heads/*)
  if [ -n "$ALLOWED_SIGNERS" ] &&
    git -c gpg.ssh.allowedSignersFile="$ALLOWED_SIGNERS" log --format=%G? "$3" --not --branches | grep -qv G; then
    echo "error: GH013: Repository rule violations found for $1."
    echo "- Commits must have verified signatures."
    exit 1
  fi
esac
[ -n "$MAY_WRITE_WORKFLOWS" ] && exit 0
file=$(git log -c --format= --name-only "$3" --not --all -- .github/workflows | grep . | head -n 1)
# A new ref creates all of its files, and a workflow file passes only if some branch has the very same one.
case "$2" in *[!0]*) ;; *)
  known=$(git for-each-ref --format='%(objectname)' refs/heads | xargs -I TIP git ls-tree -r TIP -- .github/workflows)
  [ -n "$file" ] || file=$(git ls-tree -r "$3" -- .github/workflows | grep -vxF -e "$known" | cut -f 2 | head -n 1)
esac
[ -z "$file" ] && exit 0
echo "refusing to allow a GitHub App to create or update workflow \\\`$file\\\` without \\\`workflows\\\` permission"
exit 1
`;

/** A bare repository. Its calls are synchronous, so that each change of the stand-in's state is atomic. */
export class BareGit {
  readonly dir: string;

  constructor(dir: string, defaultBranch: string) {
    this.dir = dir;
    mkdirSync(join(dir, "hooks"), { recursive: true });
    this.text(["init", "--quiet", "--bare", "--template=", `--initial-branch=${defaultBranch}`]);
    writeFileSync(join(dir, "config"), CONFIG, { flag: "a" });
    writeFileSync(join(dir, "hooks", "update"), UPDATE_HOOK, { mode: 0o755 });
  }

  bytes(args: string[], input?: Buffer, env = {}): Buffer {
    const options = { input, env: { ...GIT_ENV, GIT_DIR: this.dir, ...env }, maxBuffer: 2 ** 28, cwd: this.dir };
    return execFileSync("git", args, { ...options, stdio: "pipe" });
  }

  text(args: string[], env = {}): string {
    return this.bytes(args, undefined, env).toString().replace(/\n$/, "");
  }

  /** Undefined when git says no. */
  ask(args: string[]): Buffer | undefined {
    try {
      return this.bytes(args);
    } catch {
      return undefined;
    }
  }

  commitOf(ref: string): string | undefined {
    return this.ask(["rev-parse", "--verify", "--quiet", `${ref}^{commit}`])
      ?.toString()
      .trim();
  }

  isAncestor(ancestor: string, commit: string): boolean {
    return this.ask(["merge-base", "--is-ancestor", ancestor, commit]) !== undefined;
  }

  refs(): Record<string, string> {
    const lines = this.text(["for-each-ref", "--format=%(refname) %(objectname)"]).split("\n").filter(Boolean);
    return Object.fromEntries(lines.map((line) => line.split(" ")));
  }

  entries(treeish: string, flags: string[] = []) {
    const lines = this.ask(["ls-tree", "-z", ...flags, treeish])
      ?.toString()
      .split("\0")
      .filter(Boolean);
    return lines?.map((line) => {
      const [mode, type, sha] = line.split(/\s/);
      return { mode, type, sha, path: line.slice(line.indexOf("\t") + 1) };
    });
  }

  log(range: string[]) {
    const records = this.text(["log", "-z", "--reverse", "--topo-order", "--format=%H%n%an%n%ae%n%B", ...range]);
    return records
      .split("\0")
      .filter(Boolean)
      .map((record) => {
        const [sha, author, email, ...message] = record.split("\n");
        return { sha, author, email, subject: message[0], message: message.join("\n").trimEnd() };
      });
  }

  /** Each file's patch from the merge base, without its header, as GitHub shows it. */
  patches(base: string, head: string): { filename: string; patch?: string }[] {
    const range = ["--no-renames", `${base}...${head}`];
    const names = this.text(["diff", "-z", "--name-only", ...range])
      .split("\0")
      .filter(Boolean);
    return names.map((filename) => {
      const diff = this.text(["--literal-pathspecs", "diff", ...range, "--", filename]);
      return { filename, patch: diff.includes("\n@@") ? diff.slice(diff.indexOf("\n@@") + 1) : undefined };
    });
  }

  /** Points `ref` at a new commit, whatever it pointed at before. */
  commit(
    ref: string,
    change: { parents: string[]; by: string; message: string; files?: Files; tree?: string },
  ): string {
    const data = (content: string | Buffer) => [`data ${Buffer.byteLength(content)}\n`, content, "\n"];
    const edits = Object.entries(change.files ?? {}).flatMap(([path, file]) => {
      if (file === null) return [`D ${JSON.stringify(path)}\n`];
      const { content, mode } = typeof file === "object" && "mode" in file ? file : { content: file, mode: "100644" };
      return [`M ${mode} inline ${JSON.stringify(path)}\n`, ...data(content)];
    });
    const stream = [
      `commit ${ref}\nmark :1\ncommitter ${change.by} <${change.by}@example.com> now\n`,
      ...data(change.message),
      ...change.parents.map((parent, index) => `${index === 0 ? "from" : "merge"} ${parent}\n`),
      change.tree ? `M 040000 ${change.tree} ""\n` : "",
      ...edits,
      "\nget-mark :1\n",
    ];
    const input = Buffer.concat(stream.map((part) => Buffer.from(part)));
    return this.bytes(["fast-import", "--quiet", "--force", "--date-format=now"], input).toString().trim();
  }

  /** A folder's files as a tree, without installed packages and what its .gitignore names. */
  treeOf(folder: string): string {
    const env = { GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(this.dir, "import-index") };
    mkdirSync(join(this.dir, "info"), { recursive: true });
    writeFileSync(join(this.dir, "info", "exclude"), "node_modules/\n");
    this.text(["-C", folder, "add", "--all"], env);
    const tree = this.text(["write-tree"], env);
    rmSync(env.GIT_INDEX_FILE, { force: true });
    return tree;
  }
}
