import type { Toolchain } from "../toolchain.ts";

export const go: Toolchain = {
  files: { manifests: ["go.mod"], checkSettings: [".golangci.*"] },
  patterns: {
    skip: [/\bt\.Skip/],
    testCase: [/func Test/],
    assertion: [/\bt\.(?:Error|Fatal)/],
    silencer: [/\/\/\s*nolint/],
    checker: [/\bgo test\b/],
    testRunner: [/go test/],
  },
  ignored: [],
};
