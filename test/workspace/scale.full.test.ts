import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { writeFiles } from "../support/folders.ts";
import { type TemporaryRemote, temporaryRemote, temporaryWorkspace } from "../support/git.ts";
import { patiently, testPolicy } from "../support/sandbox.ts";
import { paths, sh, write } from "./writer.ts";

let origin: TemporaryRemote;
afterEach(() => origin.close());

function importCommit(branch, files, from = "") {
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const changes = files.map(([path, text]) => `M 644 inline ${path}\n${data(text)}`).join("");
  const parent = from && `from refs/heads/${from}\n`;
  return `commit refs/heads/${branch}\ncommitter maintainer <maintainer@example.com> 1700000000 +0000\n${data("Change")}${parent}${changes}`;
}

test("50,000 files, a diff of 30,000 lines and a merge base 500 commits back", async () => {
  origin = temporaryRemote();
  const range = (length, make) => Array.from({ length }, (_, index) => make(index));
  const lines = (count) => range(count, (line) => `export const value${line} = ${line};\n`).join("");
  const input = [
    importCommit(
      "main",
      range(50_000, (index) => [`src/${index % 500}/${index}.js`, `// ${index}\n`]),
    ),
    importCommit(
      "feature",
      [["package-lock.json", lines(20_000)], ...range(200, (index) => [`new/${index}.js`, lines(50)])],
      "main",
    ),
    ...range(500, (index) => importCommit("main", [["log.txt", `${index}\n`]])),
  ].join("");
  execFileSync("git", ["fast-import", "--quiet"], { cwd: origin.url, input });
  const repository = await origin.open();
  const [main, feature] = [await repository.fetch("refs/heads/main"), await repository.fetch("refs/heads/feature")];
  const files = await repository.diff(await repository.mergeBase(main, feature), feature);
  expect(files.reduce((sum, file) => sum + file.additions, 0)).toBe(30_000);
  expect(paths(files.filter((file) => file.generated))).toEqual(["package-lock.json"]);
  expect(await repository.listFiles(main)).toHaveLength(50_001);

  const options = { policy: testPolicy(), protectedPaths: [], packageCacheDir: join(origin.dir, "packages") };
  const workspace = await repository.checkout(feature, options);
  await workspace.merge(main, "Merge main");
  const changes = await write(workspace, "seq 30000 > src/7/7.js");
  expect(changes.files).toMatchObject([{ path: "src/7/7.js", additions: 30_000 }]);
  expect(await repository.push(await workspace.commit(changes, "Count"), "refs/heads/feature")).toEqual({
    kind: "pushed",
  });
  expect(
    await sh(workspace.tree, "git status --porcelain; git log --format=%s > /tmp/log; head -1 /tmp/log; cat log.txt"),
  ).toBe("Count\n499");
});

test("a folder that keeps turning into a symlink brings no file of the host's into a snapshot", async () => {
  const names = Array.from({ length: 200 }, (_, index) => `${index}.txt`);
  const made = await temporaryWorkspace(Object.fromEntries(names.map((name) => [`dir/${name}`, "inside\n"])));
  ({ origin } = made);
  const { workspace, repository, base } = made;
  writeFiles(origin.dir, Object.fromEntries(names.map((name) => [`outside/${name}`, "canary\n"])));
  const swap = `const { renameSync: move, symlinkSync } = require("fs");
    const hold = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
    symlinkSync("${origin.dir}/outside", "link");
    for (;;) { move("dir", "aside"); move("link", "dir"); hold(); move("dir", "link"); move("aside", "dir"); hold(); }`;
  const swapper = await workspace.tree.start(["node", "-e", swap], patiently());
  await sh(workspace.tree, "until test -L link; do :; done");
  const snapshots = [];
  for (let round = 0; round < 30; round++) snapshots.push(await workspace.snapshot().catch(() => base));
  await swapper.stop();
  snapshots.push(await workspace.snapshot());
  for (const snapshot of new Set(snapshots)) {
    expect(paths((await repository.diff(base, snapshot)).filter(({ patch }) => patch.includes("+canary")))).toEqual([]);
  }
});
