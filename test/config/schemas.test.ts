import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { jsonSchemas } from "../../scripts/json-schemas.ts";
import { packagePath } from "../../src/config/package-root.ts";

const read = (path: string) => readFileSync(packagePath(path), "utf8");
const validator = (name: string) => new Ajv({ strict: false }).compile(JSON.parse(read(`schemas/${name}.json`)));

test("schemas/ is current (npm run schemas)", () => {
  const onDisk = readdirSync(packagePath("schemas")).map((name) => [name, read(`schemas/${name}`)]);
  expect(Object.fromEntries(onDisk)).toEqual(jsonSchemas());
});

test("an editor accepts every built-in pipeline", () => {
  const valid = validator("pipeline");
  const refused = readdirSync(packagePath("agents/pipelines")).filter(
    (name) => !valid(parse(read(`agents/pipelines/${name}`))),
  );
  expect(refused).toEqual([]);
});

test("an editor accepts the short forms, and underlines mistakes", () => {
  const valid = validator("settings");
  const good = [
    "{}",
    "reviewers: a, b",
    "commands: { test: false, dev: [a, b], check: c }",
    "app: { env: { PORT: 1 }, login: [{ open: / }] }",
  ];
  const bad = ["budget: 5", "max_fix_loops: 9", "blocking_severity: high", "app: { login: [{ clik: a }] }"];
  expect(good.filter((text) => !valid(parse(text)))).toEqual([]);
  expect(bad.filter((text) => valid(parse(text)))).toEqual([]);
});
