import { posix } from "node:path";
import type { Detected, Folder, Folders, Toolchain } from "../toolchain.ts";

const STARTS_SERVER = /\bListenAndServe|"net\/http"|gin-gonic|labstack\/echo|gofiber|go-chi/;
const SERVER_FOLDER = /^cmd\/(web|webapp|server|serve|api|app|http)$/;

export const go: Toolchain = {
  files: { manifests: ["go.{mod,sum,work}"], projects: ["go.mod"], checkSettings: [".golangci.*"] },
  patterns: {
    skip: [/\bt\.Skip/],
    testCase: [/func Test/],
    assertion: [/\bt\.(?:Error|Fatal)/],
    silencer: [/\/\/\s*nolint/],
    checker: [/\bgo test\b/],
    testRunner: [/go test/],
    plainInstall: [/go mod download/],
  },
  ignored: [],
  tools: [
    {
      name: "go",
      title: "Go",
      aliases: ["golang"],
      versionFiles: [".go-version"],
      probe: "GOTOOLCHAIN=local go version",
      packages: ["go-nocgo"],
      series: ["1.26", "1.25", "1.24"],
      // conda's Go names conda's compiler, and Go would otherwise download the exact version in `go.mod`.
      env: { CC: "gcc", CXX: "g++", GOTOOLCHAIN: "local" },
      askRegistry: ["sh", "-c", 'echo "GOPROXY=$(go env GOPROXY | sed "s/[,|].*//")"'],
    },
  ],
  detect,
};

async function detect([app]: Folders, stated: readonly string[]): Promise<Detected | undefined> {
  const module = await app.read("go.mod");
  if (module === undefined) return undefined;
  const makefile = (await app.read("Makefile")) ?? "";
  // A target that CI calls is known to work from a clean checkout.
  const target = (name: string): string | undefined =>
    new RegExp(`^${name}:`, "m").test(makefile) && stated.includes(`make ${name}`) ? `make ${name}` : undefined;
  const main = await serverPackage(app);
  return {
    install: app.has("vendor/modules.txt") ? [] : ["go mod download"],
    check: ["go vet ./..."],
    test: [target("test") ?? "go test -count=1 ./..."],
    dev: main ? [`PORT=\${PORT:-8080} go run ${main}`] : [],
    tools: { go: `>=${/^go (\d+(?:\.\d+)*)/m.exec(module)?.[1] ?? "1"}` },
  };
}

/** The main package that serves HTTP: one whose folder is named like a server, or else one that imports a server. */
async function serverPackage(app: Folder): Promise<string | undefined> {
  const sources = app.files.filter((file) => /^(cmd\/[\w.-]+\/)?[^/]+(?<!_test)\.go$/.test(file)).slice(0, 100);
  const named = sources.map(posix.dirname).find((folder) => SERVER_FOLDER.test(folder));
  if (named) return `./${named}`;
  for (const file of sources) {
    const text = (await app.read(file)) ?? "";
    const serves = STARTS_SERVER.test(text) && /\b(Listen\w*|Serve|Run|Start)\(/.test(text);
    if (serves && /^package main\b/m.test(text)) return file.includes("/") ? `./${posix.dirname(file)}` : ".";
  }
  return undefined;
}
