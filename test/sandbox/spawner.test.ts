import { once } from "node:events";
import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { type Child, killGroup, Spawner } from "../../src/sandbox/process/spawner.ts";
import { runProgram, SYSTEM_PATH } from "../../src/sandbox/programs.ts";
import { hostProcesses, uniqueSleep, until } from "../support/sandbox.ts";

const parentOf = (pid: number | string) =>
  Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

/** Keeps the spawner open, as a sandbox's holder does. */
let keeper: Child;
beforeEach(async () => {
  keeper = await Spawner.shared().spawn(["cat"], { env: { PATH: SYSTEM_PATH }, cwd: "/", stdio: "i" });
});
afterEach(async () => {
  if (keeper.exitCode !== null) return;
  killGroup(keeper);
  await once(keeper, "close");
});

test("this process starts programs itself only once the spawner's last one has ended", async () => {
  const parent = async () => Number(await runProgram(["sh", "-c", "echo $PPID"]));
  const spawner = parentOf(parentOf(keeper.pid));
  expect(await parent()).not.toBe(process.pid);
  keeper.stdin.end();
  await once(keeper, "close");
  expect(await parent()).toBe(process.pid);
  await until(() => !readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").includes(`${spawner} `));
});

test("every character of an argument or a variable arrives, in many programs at once", async () => {
  const text = `${String.fromCharCode(...Array.from({ length: 300 }, (_, code) => code + 1))}😀 $(exit) '\n`;
  const texts = Array.from({ length: 40 }, (_, index) => text.repeat(index * 4));
  const echo = (word: string) => runProgram(["sh", "-c", 'printf %s "$0$X"', word], { PATH: SYSTEM_PATH, X: word });
  expect(await Promise.all(texts.map(echo))).toEqual(texts.map((word) => word + word));
  await expect(runProgram(["echo", "a\0b"])).rejects.toThrow("NUL");
  expect(await runProgram(["/usr/bin/printenv", "a-b"], { "a-b": "c" })).toBe("c\n");
});

test("a program has three descriptors and ignores no signal", async () => {
  expect(await runProgram(["sh", "-c", "ls /proc/$$/fd; grep SigIgn /proc/$$/status"])).toMatch(
    /^0\n1\n2\nSigIgn:\s+0+\n$/,
  );
});

test("a failure says why, and an abort ends the program's children too", async () => {
  await expect(runProgram(["no-such-program"])).rejects.toThrow("no-such-program: not found");
  await expect(runProgram(["sh", "-c", "exit 3"])).rejects.toThrow("sh ended with status 3");
  const [sleep, controller] = [uniqueSleep(), new AbortController()];
  const running = runProgram(["sh", "-c", `${sleep} & wait`], undefined, controller.signal);
  await until(() => hostProcesses(sleep).length === 2);
  controller.abort(new Error("Cancelled"));
  await expect(running).rejects.toThrow("Cancelled");
  await until(() => hostProcesses(sleep).length === 0);
});

test("when the spawner is killed, its programs end, and the next one starts", async () => {
  process.kill(parentOf(parentOf(keeper.pid)), "SIGKILL");
  expect(await once(keeper, "close")).toEqual([137, null]);
  const next = await Spawner.shared().spawn(["true"], { env: { PATH: SYSTEM_PATH }, cwd: "/", stdio: "-" });
  expect(await once(next, "close")).toEqual([0, null]);
});
