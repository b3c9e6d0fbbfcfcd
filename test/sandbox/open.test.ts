import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { diagnose, startHolder } from "../../src/sandbox/bubblewrap/holder.ts";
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

test("AppArmor's profile for bubblewrap gets its own cure, and not Docker's", () => {
  const read = (path) => (path === "/etc/apparmor.d/bwrap-userns-restrict" ? "profile bwrap" : "");
  const { remedy } = diagnose("mount: /proc: permission denied.", read);
  expect(remedy).toContain("sudo apparmor_parser -R /etc/apparmor.d/bwrap-userns-restrict");
  expect(remedy).not.toContain("Docker");
});

test("the holder has no capability, and its namespace still gets a /proc of its own", async () => {
  const holder = await startHolder({ bwrap: "bwrap", nsenter: "nsenter" }, tempDir());
  try {
    expect(readFileSync(`${holder.root}/proc/2/cmdline`, "utf8")).toMatch(/cat/);
    expect(readFileSync(`${holder.root}/proc/2/status`, "utf8")).toMatch(/^CapPrm:\s+0+$/m);
  } finally {
    await holder.close();
  }
});

test.each([
  ["allowed-host-invalid", { allowedHosts: ["https://example.test/"] }],
  ["toolchain-missing", { toolchains: [join(bin, "missing")] }],
  ["service-invalid", { services: [{ localPort: 80, host: "127.0.0.1", port: 1 }] }],
])("a wrong policy is the fault %s", async (code, policy) => {
  await expect(checkSandbox(testPolicy(policy))).rejects.toMatchObject({ code });
});
