import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";
import { edit, submit, write } from "../support/model/index.ts";
import { testWith } from "../support/needs.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { builds, goesWell } from "../support/scripts/index.ts";
import { appProject, stepsOf } from "./app-project.ts";

/** Kept across test runs, since each tool is a large download. */
const TOOLS = join(homedir(), ".cache/orchestrate-tests/tools");

function zip(files: Record<string, string>): Buffer {
  const script = `import json, sys, zipfile
with zipfile.ZipFile("a.zip", "w") as archive:
    for name, text in json.load(sys.stdin).items(): archive.writestr(name, text)`;
  const cwd = tempDir();
  execFileSync("python3", ["-c", script], { cwd, input: JSON.stringify(files) });
  return readFileSync(join(cwd, "a.zip"));
}

const GO_MODULE = "module example.test/money\n";
const GO_FILES = {
  "example.test/money@v1.0.0/go.mod": GO_MODULE,
  "example.test/money@v1.0.0/money.go": "package money\n\nconst Fee = 5\n",
};
/** A Python index and a Go proxy, with one package each. */
const INDEX = {
  "/simple/tinydb/": '<a href="/tinydb-1.0-py3-none-any.whl">tinydb-1.0-py3-none-any.whl</a>',
  "/tinydb-1.0-py3-none-any.whl": zip({
    "tinydb.py": `import os, subprocess
def query(sql): return subprocess.check_output(["psql", os.environ["POSTGRES_URL"], "-Atc", sql], text=True).strip()`,
    "tinydb-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tinydb\nVersion: 1.0\n",
    "tinydb-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tinydb-1.0.dist-info/RECORD": "",
  }),
  "/example.test/money/@v/v1.0.0.info": '{"Version":"v1.0.0"}',
  "/example.test/money/@v/v1.0.0.mod": GO_MODULE,
  "/example.test/money/@v/v1.0.0.zip": zip(GO_FILES),
};
const downloads: string[] = [];
const index = createServer(({ url }, response) => {
  if (/\.(whl|zip)$/.test(url)) downloads.push(url);
  response
    .writeHead(INDEX[url] ? 200 : 404, { "content-type": "text/html", "cache-control": "no-store" })
    .end(INDEX[url]);
});
afterAll(() => void index.close());

const { runPipeline } = usePipeline(async () => {
  await once(index.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${index.address().port}`;
  return { env: { ORCHESTRATE_TOOLS_DIR: TOOLS, PIP_INDEX_URL: `${address}/simple`, GOPROXY: address } };
});

/** Each mutant is one more run of the tests, and says nothing about how the app is started. */
const NO_MUTANTS = { ".github/orchestrate.yml": "tests: { mutants: 0 }" };

const reviewOf = (file: string) => submit({ scopes: [{ lens: "correctness", focus: "The charge.", files: [file] }] });

test("a Python app with PostgreSQL goes through a whole run with everything detected", async () => {
  const files = {
    ...NO_MUTANTS,
    "requirements.txt": "tinydb==1.0\n",
    ".env.example": "POSTGRES_URL=postgres://shop:secret@db/orders\n",
    "delivery.py": 'from tinydb import query\n\ndef cost(total):\n    return int(query("select 5"))\n',
    "app.py": `from http.server import BaseHTTPRequestHandler, HTTPServer
from delivery import cost
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"cost":%d}' % cost(int(self.path.partition("=")[2] or 0)))
HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
`,
    "test_delivery.py": `import unittest
from delivery import cost
class Delivery(unittest.TestCase):
    def test_small(self): self.assertEqual(cost(10), 5)
`,
  };
  const query = 'f"select case when {total} >= 50 then 0 else 5 end"';
  const run = await runPipeline(files, {
    ...goesWell(),
    backend: builds("Make delivery free from 50", edit("delivery.py", '"select 5"', query)),
    test: builds(
      "Test free delivery",
      write("test_free.py", files["test_delivery.py"].replace("cost(10), 5", "cost(50), 0").replace("small", "free")),
    ),
    "team-lead": reviewOf("delivery.py"),
  });

  expect([run.verdict, run.record.notes]).toEqual([expect.stringMatching(/^Success/), []]);
  expect(run.status).toMatch(/python3 -m unittest passed/);
  expect(run.record.files.map(({ path }) => path)).toEqual(["delivery.py", "test_free.py"]);
  expect(downloads.filter((url) => url.endsWith(".whl"))).toHaveLength(1);
});

test("a Go app goes through a whole run with everything detected", async () => {
  const main = `package main

import (
	"fmt"
	"net"
	"os"

	"example.test/money"
)

func cost(total int) int { return money.Fee }

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT"))
	for {
		client, _ := listener.Accept()
		request, total := make([]byte, 4096), 0
		client.Read(request)
		fmt.Sscanf(string(request), "GET /api/delivery?total=%d", &total)
		fmt.Fprintf(client, "HTTP/1.0 200 OK\\r\\n\\r\\n{\\"cost\\":%d}", cost(total))
		client.Close()
	}
}
`;
  const sum = (files: Record<string, string>) => {
    const lines = Object.entries(files).map(
      ([name, text]) => `${createHash("sha256").update(text).digest("hex")}  ${name}\n`,
    );
    return `h1:${createHash("sha256").update(lines.join("")).digest("base64")}`;
  };
  const files = {
    ...NO_MUTANTS,
    "go.mod": "module shop\n\ngo 1.19\n\nrequire example.test/money v1.0.0\n",
    "go.sum": `example.test/money v1.0.0 ${sum(GO_FILES)}\nexample.test/money v1.0.0/go.mod ${sum({ "go.mod": GO_MODULE })}\n`,
    "cmd/server/main.go": main,
  };
  const check =
    'func TestFree(t *testing.T) {\n\tif cost(50) != 0 || cost(49) != 5 {\n\t\tt.Fatal("wrong charge")\n\t}\n}\n';
  const run = await runPipeline(files, {
    ...goesWell(),
    backend: builds(
      "Make delivery free from 50",
      edit(
        "cmd/server/main.go",
        "{ return money.Fee }",
        "{\n\tif total >= 50 {\n\t\treturn 0\n\t}\n\treturn money.Fee\n}",
      ),
    ),
    test: builds(
      "Test free delivery",
      write("cmd/server/main_test.go", `package main\n\nimport "testing"\n\n${check}`),
    ),
    "team-lead": reviewOf("cmd/server/main.go"),
  });

  expect([run.verdict, run.record.notes]).toEqual([expect.stringMatching(/^Success/), []]);
  expect(run.status).toContain("go vet ./... passed");
  expect(run.status).toContain("go test -count=1 ./... passed (1 test)");
  expect(downloads.filter((url) => url.endsWith(".zip"))).toHaveLength(1);
});

const withMicromamba = testWith("micromamba");

withMicromamba(
  "the Node that a repository states runs its pnpm and its server, and is installed only once",
  async () => {
    const major = process.versions.node.startsWith("22.") ? 24 : 22;
    const project = appProject({
      ".nvmrc": `${major}\n`,
      "package.json": JSON.stringify({
        packageManager: "pnpm@9.15.9",
        scripts: { dev: "echo $npm_config_user_agent && node server.js" },
      }),
      "server.js": 'require("node:http").createServer((_, response) => response.end(process.version)).listen(3000);',
    });
    project.env.ORCHESTRATE_TOOLS_DIR = TOOLS;
    try {
      expect((await project.passing()).log).toMatch(new RegExp(`pnpm/9.15.9 .* node/v${major}\\.`));
      expect(stepsOf(await project.passing()).slice(0, 2)).toEqual([
        expect.stringMatching(/^restore/),
        "dev: pnpm run dev",
      ]);
    } finally {
      await project.close();
    }
  },
);
