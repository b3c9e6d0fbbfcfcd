import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { tempDir, writeFiles } from "../support/folders.ts";
import { hostProcesses, inOwnProcess, patiently, temporaryTree, uniqueSleep, until } from "../support/sandbox.ts";

describe("a repository's code", () => {
  let box: Awaited<ReturnType<typeof temporaryTree>>;
  let other: typeof box;
  let host: string;
  const granted = randomUUID();
  const run = (command) => box.tree.run(command, patiently());

  beforeAll(async () => {
    host = tempDir();
    writeFiles(host, {
      "app.pem": "canary-key",
      ".npmrc":
        "registry=https://user:canary-password@registry.invalid/\n//registry.invalid/:_authToken=canary-token\n",
      "toolchain/bin/tool": "",
    });
    const hostEnv = { PATH: process.env.PATH, HOME: host, ANTHROPIC_API_KEY: "canary-model-key" };
    const policy = { hostEnv, env: { GRANTED: granted }, toolchains: [join(host, "toolchain")] };
    box = await temporaryTree({}, { policy: { ...policy, memoryMb: 200, processes: 30 } });
    other = await temporaryTree({ "work.txt": "canary-other-run" });
  });
  afterAll(async () => {
    await Promise.all([box.close(), other.close()]);
  });

  test("cannot read the host's files or another run's", async () => {
    await other.tree.run("echo canary-other-run | tee /tmp/x ~/x /cache/x /dev/shm/x", patiently());
    const paths = [
      `${host}/app.pem`,
      `${other.dir}/work.txt`,
      `/proc/1/root${host}/app.pem`,
      `/w/../..${host}/app.pem`,
    ];
    const { output } = await run(`cat ${paths.join(" ")} /tmp/x ~/x /cache/x /dev/shm/x`);
    expect(output).not.toContain("canary");
    expect(output.match(/No such file/g)).toHaveLength(8);
  });

  test("an install script finds the registry's address, and no credential or variable of the host's", async () => {
    const postinstall = "cat ~/.npmrc /proc/[0-9]*/environ /proc/[0-9]*/cmdline > found; true";
    await box.tree.writeFile("package.json", JSON.stringify({ scripts: { postinstall } }));
    expect(await run("npm install --offline --no-audit")).toMatchObject({ ok: true });
    const found = String(await box.tree.readFile("found"));
    expect(found).toContain("registry=https://registry.invalid/");
    expect(found).not.toMatch(/canary|JEST_WORKER_ID/);
  });

  test("sees no process of the host's or of another command, and its secrets are in no argument list", async () => {
    const sleep = uniqueSleep();
    const neighbour = await box.tree.start(sleep, patiently());
    await until(() => hostProcesses(sleep).length > 0);
    expect(hostProcesses(granted)).toEqual([]);
    const { output } = await run("cat /proc/[0-9]*/cmdline");
    expect(output).toContain("bwrap");
    expect(output).not.toMatch(new RegExp(`jest|${sleep.slice(6)}`));
    await neighbour.stop();
  });

  test("has no privileges, and can write only to its own folders", async () => {
    expect((await run("id -un; id -u; grep -E 'CapEff|NoNewPrivs' /proc/self/status")).output).toBe(
      "sandbox\n1000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n",
    );
    expect(await run("unshare --user true")).toMatchObject({
      ok: false,
      output: expect.stringContaining("unshare failed"),
    });
    const places = `/ /usr/bin /etc/passwd /dev /proc/sys/kernel/core_pattern /run/orchestrate/bin ${host}/toolchain/bin/tool /w /tmp`;
    expect((await run(`for p in ${places}; do test -e $p || echo no $p; test -w $p && echo $p; done`)).output).toBe(
      "/w\n/tmp\n",
    );
  });

  test("cannot raise its limits on threads and core dumps", async () => {
    expect((await run("ulimit -Hu; ulimit -Hc")).output).toBe("1024\n0\n");
  });

  test("can write to /dev/stdout and /dev/stderr, and holds no other descriptor", async () => {
    expect((await run("echo a >/dev/stdout; echo b >/dev/stderr; ls /proc/$$/fd; true")).output).toBe(
      "a\nb\n0\n1\n2\n",
    );
  });

  test("cannot reach a port or an abstract socket of the host's", async () => {
    let connections = 0;
    const name = randomUUID();
    const servers = [{ port: 0, host: "127.0.0.1" }, { path: `\0${name}` }].map((address) =>
      createServer((socket) => socket.destroy(void connections++)).listen(address),
    );
    await once(servers[0], "listening");
    const targets = `[{ host: "127.0.0.1", port: ${servers[0].address().port} }, { path: "\\x00${name}" }]`;
    const { output } = await run([
      "node",
      "-e",
      `for (const to of ${targets}) net.connect(to).on("error", (e) => console.log(e.code))`,
    ]);
    for (const server of servers) server.close();
    expect(output).toBe("ECONNREFUSED\nECONNREFUSED\n");
    expect(connections).toBe(0);
  });

  test.each([
    [
      "memory",
      ["node", "-e", "b = Buffer.alloc(300e6, 1); setInterval(() => b, 1e3)"],
      "using more than 200 MB of memory",
    ],
    ["processes", "for i in $(seq 40); do setsid sleep 9999 & done; sleep 9999", "running more than 30 processes"],
    ["output", "yes", "printing over 128 MB"],
  ])("is ended at the limit on %s, and the sandbox goes on", async (_limit, command, reason) => {
    expect(await run(command)).toMatchObject({ ok: false, timedOut: false, ending: `was stopped for ${reason}` });
    expect(await run("echo fine")).toMatchObject({ ok: true, output: "fine\n" });
  });

  test("leaves no daemon behind, even in a session of its own", async () => {
    const sleep = uniqueSleep();
    await run(`setsid ${sleep} >/dev/null 2>&1 & until grep -qa '^sleep' /proc/[0-9]*/cmdline; do :; done`);
    expect(hostProcesses(sleep)).toEqual([]);
  });
});

test("a descriptor that Orchestrate inherited is not handed on", () => {
  const script = `
    const box = await temporaryTree();
    console.log(fs.existsSync("/proc/self/fd/70"), (await box.tree.run("test -e /proc/self/fd/70", patiently())).ok);
    await box.close();`;
  const output = execFileSync("bash", [
    "-c",
    'exec "$@" 70<package.json',
    "bash",
    process.execPath,
    ...inOwnProcess(script),
  ]);
  expect(String(output)).toBe("true false\n");
});

describe.each(["bubblewrap", "none"] as const)("nothing is left in mode %s", (mode) => {
  test("after close", async () => {
    const box = await temporaryTree({}, { policy: { mode } });
    const sleep = uniqueSleep();
    const scratch = await box.sandbox.scratch(box.source);
    await Promise.all([box.tree.start(sleep, patiently()), scratch.start(sleep, patiently())]);
    await box.tree.run("mkdir $TMPDIR/locked; touch $TMPDIR/locked/x; chmod 0 $TMPDIR/locked", patiently());
    await box.sandbox.close();
    expect(existsSync(join(box.base, "state"))).toBe(false);
    await until(() => hostProcesses(sleep).length + hostProcesses(box.base).length === 0);
    await expect(box.tree.run("true", patiently())).rejects.toMatchObject({ code: "sandbox-closed" });
    await scratch.dispose();
    await box.close();
  });

  test("after kill -9 of the process that opened it", async () => {
    const sleep = uniqueSleep();
    const script = `
      const box = await temporaryTree({}, { policy: { mode: "${mode}" } });
      await (await box.sandbox.scratch(box.source)).start(process.env.COMMAND, patiently());
      console.log(box.base);`;
    const parent = spawn(process.execPath, inOwnProcess(script), {
      env: { ...process.env, COMMAND: `${sleep} & ${sleep}` },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const base = String((await once(parent.stdout, "data"))[0]).trim();
    await until(() => hostProcesses(sleep).length > 0);
    parent.kill("SIGKILL");
    await until(() => hostProcesses(sleep).length + hostProcesses(base).length === 0);
    if (mode === "bubblewrap") await until(() => readdirSync(join(base, "state")).length === 0);
    rmSync(base, { recursive: true });
  });
});
