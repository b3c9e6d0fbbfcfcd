import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "@jest/globals";
import { BOT, git, type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { testPolicy } from "../support/sandbox.ts";
import { commit, paths, sh, write } from "./writer.ts";

let made: TemporaryWorkspace;
async function open(files, options = {}) {
  made = await temporaryWorkspace(files, options);
  return made;
}
afterEach(() => made.close());

describe.each(["bubblewrap", "none"])("with sandbox mode %s", (mode) => {
  test("modes and bytes are kept, and git inside follows the head", async () => {
    const { workspace, repository, origin, base } = await open(
      {
        "crlf.txt": "one\r\ntwo\r\n",
        "latin1.txt": Buffer.from("caf\xe9\nold\n", "latin1"),
        "run.sh": { executable: "#!/bin/sh\n" },
        "old name.txt": "moves\n",
        dangling: { symlink: "nowhere" },
      },
      { policy: testPolicy({ mode }) },
    );
    expect(await sh(workspace.tree, "git status --porcelain")).toBe("");
    const changes = await write(
      workspace,
      String.raw`echo '* text=auto' > .gitattributes; sed -i s/two/2/ crlf.txt; sed -i s/old/new/ latin1.txt
      echo true >> run.sh; mv 'old name.txt' 'né w.txt'; printf '\0\1' > a.bin; ln -s ../gone link; echo x > $'\xe9\n.txt'`,
    );
    expect(await sh(workspace.tree, "git diff --name-only -- run.sh")).toBe("run.sh");
    expect(changes.files.find((file) => file.path === "crlf.txt")).toMatchObject({ additions: 1, deletions: 1 });
    expect(changes.files.find((file) => file.path === "né w.txt")).toMatchObject({ oldPath: "old name.txt" });
    expect(changes.files).toHaveLength(8);
    const head = await workspace.commit(changes, "# Don't $(break)\n\nBody");
    expect(await repository.push(head, "refs/heads/work")).toEqual({ kind: "pushed" });
    git(origin.url, "fsck", "--strict");
    expect(git(origin.url, "log", "-1", "--format=%an|%s|%P", "work")).toBe(`${BOT.name}|# Don't $(break)|${base}`);
    const modes = git(origin.url, "ls-tree", "--format=%(objectmode)", "work", "dangling", "link", "run.sh");
    expect(modes).toBe("120000\n120000\n100755");
    expect(String(await repository.readFile(head, "crlf.txt"))).toBe("one\r\n2\r\n");
    expect((await repository.readFile(head, "latin1.txt")).toString("latin1")).toBe("caf\xe9\nnew\n");
    const scratch = await workspace.scratch();
    for (const tree of [workspace.tree, scratch]) {
      expect(await sh(tree, "git status --porcelain; git log --format=%H; git fsck --no-dangling")).toBe(
        `${head}\n${base}`,
      );
    }
  });

  test("notes are shared with scratch trees and never committed", async () => {
    const { workspace } = await open(
      { "a.txt": "a\n", ".agent-memory": "tracked\n" },
      { policy: testPolicy({ mode }) },
    );
    const before = await workspace.snapshot();
    await workspace.writeMemory({ "plan/é.md": "Plan" });
    const scratch = await workspace.scratch();
    await sh(
      scratch,
      "cp .agent-memory/plan/é.md .agent-memory/copy.md; ln -s ../../canary .agent-memory/out; rm a.txt",
    );
    await scratch.dispose();
    expect(await workspace.readMemory()).toEqual({ "copy.md": "Plan", "plan/é.md": "Plan" });
    await sh(workspace.tree, "truncate -s 2M .agent-memory/huge.md");
    expect((await workspace.readMemory())["huge.md"]).toContain("was not kept");
    expect((await workspace.changesSince(before)).files).toEqual([]);
    for (const name of ["../a.txt", "plan"]) {
      await expect(workspace.writeMemory({ [name]: "x" })).rejects.toMatchObject({ code: "memory-unwritable" });
    }
  });
});

test("a file that only a test run wrote is gone once the changes are collected", async () => {
  const made = await temporaryWorkspace({ "a.txt": "a" });
  try {
    const { workspace } = made;
    const before = await workspace.snapshot();
    await workspace.tree.writeFile("b.txt", "work");
    await workspace.asTestRun(
      () => workspace.tree.writeFile("report.xml", "report"),
      () => false,
    );
    expect((await workspace.changesSince(before)).files.map(({ path }) => path)).toEqual(["b.txt"]);
    expect(await workspace.tree.stat("report.xml")).toBeUndefined();
  } finally {
    await made.close();
  }
});

test("what an install leaves is committed only once a writer changes it", async () => {
  const prepare =
    "cp package.json .git/hooks/pre-commit && git config core.hooksPath .husky && echo 1 | tee made.txt a.txt";
  const { workspace, base } = await open({ "package.json": JSON.stringify({ scripts: { prepare } }), "a.txt": "a\n" });
  await sh(
    workspace.tree,
    "npm install --offline --no-audit; test -f package-lock.json; test -f .git/hooks/pre-commit",
  );
  const nothing = await write(
    workspace,
    "mkdir -p web/node_modules coverage; touch web/node_modules/x coverage/x a.txt",
  );
  expect(nothing.files).toEqual([]);
  expect(await workspace.commit(nothing, "Nothing")).toBe(base);
  const changes = await write(workspace, "echo 2 >> made.txt; echo b > b.txt");
  expect(paths(changes.files)).toEqual(["b.txt", "made.txt"]);
  await workspace.commit(changes, "Work");
  expect(await sh(workspace.tree, "git status --porcelain")).toBe("M a.txt\n?? package-lock.json");
  await workspace.moveTo(base);
  expect(await sh(workspace.tree, "cat a.txt; ls web; ls *.txt")).toBe("a\nnode_modules\na.txt");
});

test("a file that is ignored after a snapshot saw it stays out", async () => {
  const { workspace } = await open({ ".gitignore": "!node_modules\n" });
  const before = await workspace.snapshot();
  await sh(workspace.tree, "mkdir node_modules; touch node_modules/x big.log");
  expect(paths((await workspace.changesSince(before)).files)).toEqual(["big.log"]);
  await sh(workspace.tree, "echo '*.log' >> .gitignore");
  expect(paths((await workspace.changesSince(before)).files)).toEqual([".gitignore"]);
});

test("restore undoes files, folders and symlinks that changed places, and writes nothing outside", async () => {
  const { workspace, origin } = await open({ "src/a.txt": "a\n", file: "f\n", ".gitignore": "" });
  writeFileSync(join(origin.dir, "a.txt"), "canary");
  const before = await workspace.snapshot();
  await sh(
    workspace.tree,
    `rm -r src file; ln -s ${origin.dir} src; mkdir file; touch file/x hid; echo hid > .gitignore`,
  );
  const changes = await workspace.changesSince(before);
  expect(paths(changes.files)).toEqual([".gitignore", "file", "file/x", "src", "src/a.txt"]);
  await workspace.restore(before);
  expect(await sh(workspace.tree, "git status --porcelain; cat src/a.txt file")).toBe("a\nf");
  expect(readFileSync(join(origin.dir, "a.txt"), "utf8")).toBe("canary");
});

test("protected paths and LFS files are withheld and undone, and the rest is committed", async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 9\n`;
  const { workspace } = await open(
    {
      ".github/workflows/ci.yml": "on: push\n",
      ".gitattributes": "*.psd filter=lfs diff=lfs merge=lfs -text\n",
      "a.psd": pointer,
      "b.psd": pointer,
    },
    { protectedPaths: [".github/workflows/**", "/infra/"] },
  );
  const changes = await write(
    workspace,
    `echo 'on: fork' > .github/workflows/ci.yml; mkdir infra; echo x > infra/.env; echo raw > a.psd; mv b.psd c.psd
    echo '*.mp4 filter=lfs' > .gitattributes; echo film > new.mp4`,
  );
  expect(paths(changes.files)).toEqual([".gitattributes", "c.psd"]);
  expect(paths(changes.withheld)).toEqual([".github/workflows/ci.yml", "a.psd", "infra/.env", "new.mp4"]);
  expect(changes.withheld[0].patch).toContain("-on: push\n+on: fork\n");
  await workspace.commit(changes, "The rest");
  expect(await sh(workspace.tree, "git status --porcelain")).toBe("");
  expect((await write(workspace, "rm -r .github; ln -s elsewhere .github")).files).toEqual([]);
  expect(await sh(workspace.tree, "cat .github/workflows/ci.yml")).toBe("on: push");
});

test("no git setting in the tree runs anything, and a nested repository's files are plain files", async () => {
  // With no sandbox a command that git started could reach the canary, so this is the stricter case.
  const { workspace, repository, origin } = await open({ "a.txt": "a\n" }, { policy: testPolicy({ mode: "none" }) });
  git(origin.clone, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},vendor`);
  git(origin.clone, "commit", "-m", "Add a submodule");
  git(origin.clone, "push", origin.url, "HEAD:main");
  await workspace.moveTo(await repository.fetch("refs/heads/main"));
  const canary = join(origin.dir, "ran");
  const changes = await write(
    workspace,
    `mkdir -p web/inner; echo w > web/w.txt; echo i > web/inner/i.txt; echo v > vendor/v.txt
    for dir in web/inner web vendor; do (cd $dir; git init -q; git add '*.txt'; git commit -qm x); done
    for dir in . web/inner web vendor; do (cd $dir
      for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv; do git config $key 'touch ${canary}; cat'; done
      for hook in post-index-change reference-transaction pre-push; do
        mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ${canary}' > .git/hooks/$hook; chmod +x .git/hooks/$hook
      done); done
    echo '* filter=x diff=x' > .gitattributes; echo b > a.txt`,
  );
  expect(paths(changes.files)).toEqual([".gitattributes", "a.txt", "web/inner/i.txt", "web/w.txt"]);
  await repository.push(await workspace.commit(changes, "Work"), "refs/heads/work");
  expect(git(origin.url, "rev-parse", "work:vendor")).toBe("1".repeat(40));
  await workspace.moveTo(origin.tip());
  expect(existsSync(canary)).toBe(false);
});

test("the sandbox sees no real git directory, and wrecking its own does no harm", async () => {
  const { workspace, origin } = await open({ "a.txt": "a\n" });
  await sh(
    workspace.tree,
    `test ! -e ${origin.dir}/cache; test ! -e .git/objects/info/alternates; test -z "$(git remote)"`,
  );
  const head = await commit(workspace, `rm -rf .git; ln -s ${origin.url} .git; echo b > a.txt`);
  expect(await sh(workspace.tree, "git rev-parse HEAD")).toBe(head);
  expect(git(origin.url, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("signs commits with an SSH key, and says when it cannot", async () => {
  const { origin, base } = await open({ "a.txt": "a\n" });
  const signingKey = join(origin.dir, "key");
  const repository = await origin.open({ signingKey });
  const workspace = await repository.checkout(base, {
    policy: testPolicy(),
    protectedPaths: [],
    packageCacheDir: join(origin.dir, "packages"),
  });
  const changes = await write(workspace, "echo b > a.txt");
  await expect(workspace.commit(changes, "Signed")).rejects.toMatchObject({ code: "signing-failed" });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", signingKey]);
  await repository.push(await workspace.commit(changes, "Signed"), "refs/heads/work");
  writeFileSync(join(origin.dir, "signers"), `${BOT.email} ${readFileSync(`${signingKey}.pub`)}`);
  const settings = ["-c", `gpg.ssh.allowedSignersFile=${origin.dir}/signers`];
  expect(git(origin.url, ...settings, "log", "-1", "--format=%G?", "work")).toBe("G");
});
