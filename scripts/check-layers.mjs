// Holds the dependency direction of src/: a folder imports only from the folders after it.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const LAYERS =
  "cli app report pipeline testbed agent config github store model browser workspace toolchain sandbox core".split(" ");
const KEPT_APART = { pipeline: ["github", "store"], testbed: ["github", "store"], agent: ["github", "store"] };
const IMPORT = /(?:\bfrom|\bimport)\s*\(?\s*["'](\.[^"']*)["']/g;

const root = process.argv[2] ?? "src";
const layerOf = (path) => relative(root, path).split(sep)[0];
const problems = [];

for (const name of readdirSync(root, { recursive: true }).filter((file) => file.endsWith(".ts"))) {
  const file = join(root, name);
  const from = layerOf(file);
  if (!LAYERS.includes(from)) problems.push(`${file} is outside the layers: ${LAYERS.join(", ")}`);
  for (const [, specifier] of readFileSync(file, "utf8").matchAll(IMPORT)) {
    const to = layerOf(join(dirname(file), specifier));
    if (LAYERS.indexOf(to) < LAYERS.indexOf(from) || KEPT_APART[from]?.includes(to)) {
      problems.push(`${file} imports ${specifier}, but ${from} may not depend on ${to}`);
    }
  }
}

console.log(problems.length > 0 ? problems.join("\n") : "Layers hold.");
process.exitCode = problems.length > 0 ? 1 : 0;
