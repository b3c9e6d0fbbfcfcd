import { expect, test } from "@jest/globals";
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
