import { expect, test } from "@jest/globals";
import { outputOf } from "../../src/pipeline/git/write-warnings.ts";
import { onlyRunsTests } from "../../src/toolchain/test-commands.ts";

const OWN = ["sh build.sh && sh verify.sh"];

test.each([
  OWN[0],
  "sh verify.sh cart",
  "npm test",
  "cd web && CI=1 npm run -s test:unit -- --coverage 2>&1 | tail -n 40",
  "timeout 60 npx vitest run > out.log; cat out.log",
  "python3 -m pytest --junitxml=report.xml",
  ".venv/bin/pytest",
  "node --experimental-test-coverage --test",
])("%j only runs tests", (command) => expect(onlyRunsTests(command, OWN)).toBe(true));

test.each([
  "sh build.sh",
  "npx prisma migrate dev && npm test",
  "echo 1 > fixture.txt; npm test",
  "cat > a.test.js <<EOF\njest\nEOF",
  "npm run testdata",
  "ls",
])("what %j writes may be the work", (command) => expect(onlyRunsTests(command, OWN)).toBe(false));

test.each([
  ["nohup npm run dev > out.txt &", "out.txt", true],
  ["npm run dev >> web/out.txt 2>&1 & sleep 2; curl localhost > page.html", "web/out.txt", true],
  ["npm run dev >> web/out.txt 2>&1 & sleep 2; curl localhost > page.html", "page.html", false],
  ["npm run build 2>&1 | tee build.txt", "build.txt", true],
  ["node seed.js > data.json 2> errors.txt", "errors.txt", true],
  ["node seed.js > data.json 2> errors.txt", "data.json", false],
  ["sed -i.bak s/a/b/ app.js", "app.js.bak", true],
  ["echo line > test/fixtures/access.log", "test/fixtures/access.log", false],
])("after `%s`, %s is only output: %s", (command, path, wanted) => {
  expect(outputOf(command)(path)).toBe(wanted);
});
