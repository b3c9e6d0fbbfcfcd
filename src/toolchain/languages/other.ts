import type { Toolchain } from "../toolchain.ts";

/** Conventions that many languages share, and those of languages whose commands are not detected. */
export const other: Toolchain = {
  files: {
    manifests: ["Cargo.toml", "Cargo.lock", ".tool-versions", "{,.}mise.toml"],
    tests: ["{test,tests,spec,e2e}/**", "*.{test,spec}.*", "test.*", "*_test.*", "*Test.java"],
    mixedSettings: ["Makefile"],
  },
  patterns: {
    skip: [/#\[ignore|@Disabled/],
    testCase: [/#\[test\]|@Test/],
    assertion: [/\b(?:assert\w*|expect)\b/],
    silencer: [/#!?\[allow\(|@SuppressWarnings/],
    testSelection: [
      /\b(?:in|ex)clude\b.*\b(?:test|spec)/,
      /^\s*["'][^"':]*(?:\.(?:test|spec)\.|\btests?\/)[^"':]*["'],?\s*$/,
    ],
    checker: [/\bcargo test\b/],
    testRunner: [/(?:cargo|dotnet|deno|mvnw?|gradlew?) test/],
  },
  ignored: [".gradle/", ".DS_Store", "*.scratch.db*"],
};
