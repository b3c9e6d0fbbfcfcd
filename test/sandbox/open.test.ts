import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { diagnose } from "../../src/sandbox/bubblewrap/holder.ts";
import { checkSandbox } from "../../src/sandbox/open.ts";
import { tempDir } from "../support/folders.ts";
import { temporaryTree, testPolicy } from "../support/sandbox.ts";

const bin = tempDir();

test("the check passes on this machine", async () => {
  await expect(checkSandbox(testPolicy())).resolves.toBeUndefined();
});

test("without bubblewrap there is a fault and no fallback", async () => {
  const hostEnv = { PATH: join(bin, "empty") };
  const fault = { code: "sandbox-program-missing", remedy: expect.stringContaining("package bubblewrap") };
  await expect(checkSandbox(testPolicy({ hostEnv }))).rejects.toMatchObject(fault);
  await expect(temporaryTree({}, { policy: { hostEnv } })).rejects.toMatchObject(fault);
  await expect(checkSandbox(testPolicy({ hostEnv, mode: "none" }))).resolves.toBeUndefined();
});

test.each([
  ["bwrap: No permissions to create new namespace", "--security-opt seccomp=unconfined"],
  ["bwrap: Unknown option --disable-userns", "bubblewrap 0.8 or later"],
])("when bubblewrap says '%s', the cure is named", async (said, cure) => {
  writeFileSync(join(bin, "bwrap"), `#!/bin/sh\necho '${said}' >&2; exit 1\n`, { mode: 0o755 });
  await expect(checkSandbox(testPolicy({ hostEnv: { PATH: `${bin}:${process.env.PATH}` } }))).rejects.toMatchObject({
    code: "sandbox-unavailable",
    remedy: expect.stringContaining(cure),
  });
});

test("Ubuntu's restriction gets its own cure", () => {
  const read = (path) => (path === "/proc/sys/kernel/apparmor_restrict_unprivileged_userns" ? "1\n" : "");
  expect(diagnose("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", read).remedy).toContain(
    "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0",
  );
});

test.each([
  ["allowed-host-invalid", { allowedHosts: ["https://example.test/"] }],
  ["toolchain-missing", { toolchains: [join(bin, "missing")] }],
  ["service-invalid", { services: [{ localPort: 80, host: "127.0.0.1", port: 1 }] }],
])("a wrong policy is the fault %s", async (code, policy) => {
  await expect(checkSandbox(testPolicy(policy))).rejects.toMatchObject({ code });
});
