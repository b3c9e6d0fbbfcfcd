import type { Toolchain } from "../toolchain.ts";

/** Conventions that many languages share, and those of languages whose commands are not detected. */
export const other: Toolchain = {
  files: {
    manifests: ["Cargo.toml", "Gemfile", "Gemfile.lock", "composer.json"],
    tests: ["{test,tests,spec,e2e}/**", "*.{test,spec}.*", "test.*", "*_test.*", "*_spec.rb", "*Test.java"],
    checkSettings: [".rspec", ".rubocop.yml", "phpunit.xml*"],
    mixedSettings: ["Makefile"],
  },
  patterns: {
    skip: [/#\[ignore|@Disabled/],
    testCase: [/#\[test\]|@Test/],
    assertion: [/\b(?:assert\w*|expect)\b/],
    silencer: [/#\s*rubocop:disable|#!?\[allow\(|@SuppressWarnings/],
    testSelection: [
      /\b(?:in|ex)clude\b.*\b(?:test|spec)/,
      /^\s*["'][^"':]*(?:\.(?:test|spec)\.|\btests?\/)[^"':]*["'],?\s*$/,
    ],
    checker: [/\bcargo test\b/],
    testRunner: [/rspec|phpunit|(?:cargo|dotnet|deno|mvnw?|gradlew?) test/],
    launcher: [/bundle exec/],
  },
  ignored: [".gradle/", ".DS_Store"],
};
