import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Stop } from "../../src/core/fault.ts";
import { hostProcesses, patiently, temporaryTree, uniqueSleep, until } from "../support/sandbox.ts";

describe.each(["bubblewrap", "none"] as const)("commands in mode %s", (mode) => {
  let box: Awaited<ReturnType<typeof temporaryTree>>;
  const run = (command, options = {}) => box.tree.run(command, patiently(options));

  beforeAll(async () => {
    const policy = { mode, env: { GRANTED: "granted-value" }, hostEnv: { ...process.env, CANARY: "canary-variable" } };
    box = await temporaryTree({ "sub folder/a.txt": "a" }, { policy, secrets: ["granted-value"] });
  });
  afterAll(() => box.close());

  test("gives the status, and both streams in order without colours", async () => {
    expect(await run("printf '\\033[31mone\\033[0m\\n'; echo two >&2; echo three; exit 3")).toMatchObject({
      ok: false,
      exitCode: 3,
      ending: "exited with status 3",
      output: "one\ntwo\nthree\n",
      timedOut: false,
      truncated: false,
    });
  });

  test("passes a list to the program as it is", async () => {
    const { output } = await run(["printf", "%s|", "Don't $(break)", "--help", "", "日本語"]);
    expect(output).toBe("Don't $(break)|--help||日本語|");
  });

  test("runs in the asked folder, with the asked variables and closed input", async () => {
    const { output } = await run('cat; pwd; echo "$X"', { cwd: "sub folder", env: { X: "a b\nc" } });
    expect(output).toBe(`${box.tree.root}/sub folder\na b\nc\n`);
  });

  test("has granted variables, redacted, and none of the host's", async () => {
    const { output } = await run(["env"]);
    expect(output).toContain("GRANTED=[redacted]");
    expect(output).not.toContain("canary-variable");
    expect(output).not.toContain("JEST_WORKER_ID");
  });

  test("a missing program or folder, and death by a signal, are failures", async () => {
    expect(await run(["no-such-program"])).toMatchObject({ exitCode: 127, output: expect.stringMatching(/not found/) });
    expect(await run("true", { cwd: "nowhere" })).toMatchObject({
      ok: false,
      output: expect.stringMatching(/nowhere/),
    });
    expect(await run("kill -SEGV $$")).toMatchObject({ ok: false, ending: expect.stringContaining("SIGSEGV") });
  });

  test("refuses what cannot be passed on", async () => {
    await expect(run("true", { cwd: "../" })).rejects.toMatchObject({ code: "path-outside" });
    for (const attempt of [() => run([]), () => run("x".repeat(200_000)), () => run("true", { env: { X: "a\0b" } })]) {
      await expect(attempt()).rejects.toMatchObject({ code: "command-invalid" });
    }
  });

  test("does not wait for a child that keeps the pipe open, and ends it", async () => {
    const sleep = uniqueSleep();
    expect(await run(`${sleep} & echo done`)).toMatchObject({ ok: true, output: "done\n" });
    await until(() => hostProcesses(sleep).length === 0);
  });

  test("stops a command at its time limit", async () => {
    const result = await run("trap '' TERM; sleep 9999", { timeoutMs: 200 });
    expect(result).toMatchObject({ ok: false, timedOut: true, exitCode: null, ending: "was stopped after 0.2 s" });
  });

  test("an abort rejects with its reason, before or during the command", async () => {
    const controller = new AbortController();
    const reason = new Stop("cancelled", "Cancelled");
    const running = run("touch begun; sleep 9999", { signal: controller.signal });
    await until(() => box.tree.stat("begun"));
    controller.abort(reason);
    await expect(running).rejects.toBe(reason);
    await expect(run("touch late", { signal: controller.signal })).rejects.toBe(reason);
    expect(existsSync(join(box.dir, "late"))).toBe(false);
  });

  test("keeps the head and the tail of long output", async () => {
    const { output, truncated } = await run("seq 200000", { maxOutputBytes: 100 });
    expect(truncated).toBe(true);
    expect(output).toMatch(/^1\n2\n.*\[\d+ bytes left out\].*\n200000\n$/s);
    expect(output.length).toBeLessThan(150);
  });

  test("a piped command talks over its input and output", async () => {
    const piped = await box.tree.pipe("echo note >&2; cat", patiently());
    piped.stdin.write("ping\n");
    expect(String((await once(piped.stdout, "data"))[0])).toBe("ping\n");
    piped.stdin.end();
    expect(await piped.exited).toMatchObject({ ok: true, output: "note\n" });
  });

  test("a server's port is listed, reached by other commands, and unlisted once it is stopped", async () => {
    const serve = "const s = http.createServer((q, r) => r.end('hi')).listen(0, () => console.log(s.address().port))";
    const server = await box.tree.start(["node", "-e", serve], patiently());
    const port = await until(() => Number(server.output()));
    expect(await box.sandbox.listeningPorts()).toEqual([port]);
    const get = `http.get("http://localhost:${port}", (r) => r.pipe(process.stdout))`;
    expect((await run(["node", "-e", get])).output).toBe("hi");
    await server.stop();
    expect(await server.exited).toMatchObject({ ok: false, ending: "was stopped" });
    expect(await box.sandbox.listeningPorts()).toEqual([]);
  });

  test("has node, npm, git and rg", async () => {
    const result = await run(
      "node -v && npm -v && git init -q r && git -C r commit -qm x --allow-empty && rg -l a sub*",
    );
    expect(result).toMatchObject({ ok: true, output: expect.stringContaining(process.version) });
  });
});
