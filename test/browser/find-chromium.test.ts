import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { findChromium } from "../../src/browser/launch.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { tempDir } from "../support/folders.ts";

const folder = tempDir();
await writeFile(join(folder, "chromium-browser"), "#!/bin/sh\n# starts /snap/bin/chromium\nexit 1\n", { mode: 0o755 });
await writeFile(join(folder, "google-chrome"), "#!/bin/sh\necho libnss3.so is missing >&2\nexit 1\n", { mode: 0o755 });

test("prefers the setting, then a browser on the PATH that is no snap", async () => {
  expect(await findChromium("chromium-browser", folder)).toBe(join(folder, "chromium-browser"));
  expect(await findChromium(undefined, folder)).toBe(join(folder, "google-chrome"));
});

test("a wrong setting is named, with the cure, although there is a browser on the PATH", async () => {
  await expect(findChromium(join(folder, "missing"), folder)).rejects.toMatchObject({
    code: "browser-missing",
    remedy: expect.stringContaining("ORCHESTRATE_BROWSER"),
  });
});

test("a browser that does not start is reported with what it printed", async () => {
  await expect(openBrowser({ hostEnv: { PATH: folder } })).rejects.toMatchObject({
    code: "browser-failed",
    log: expect.stringContaining("libnss3.so is missing"),
  });
});
