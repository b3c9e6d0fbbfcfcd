import { availableParallelism } from "node:os";

const shared = {
  testEnvironment: "<rootDir>/test/support/jest/environment.mjs",
  extensionsToTreatAsEsm: [".ts"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { parser: { syntax: "typescript" }, target: "es2023" } }] },
  setupFilesAfterEnv: ["<rootDir>/test/support/jest/loopback-only.ts"],
  roots: ["<rootDir>/test"],
};

export default {
  // A ceiling for a hung test. No test measures speed.
  testTimeout: 300_000,
  globalSetup: "<rootDir>/test/support/jest/setup.mjs",
  globalTeardown: "<rootDir>/test/support/jest/teardown.mjs",
  testSequencer: "<rootDir>/test/support/jest/sequencer.mjs",
  // Tests spend about half of their time waiting. The ceiling is for memory: each may hold a server and a browser.
  maxWorkers: Math.min(2 * availableParallelism(), 8),
  workerIdleMemoryLimit: "1GB",
  projects: [
    { ...shared, displayName: "core", testRegex: "(?<!\\.full)\\.test\\.ts$" },
    { ...shared, displayName: "full", testRegex: "\\.full\\.test\\.ts$" },
  ],
};
