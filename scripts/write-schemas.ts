// `npm run schemas` brings schemas/ up to date with the zod schemas that read the files.
import { writeFileSync } from "node:fs";
import { packagePath } from "../src/config/package-root.ts";
import { jsonSchemas } from "./json-schemas.ts";

for (const [name, text] of Object.entries(jsonSchemas())) writeFileSync(packagePath(`schemas/${name}`), text);
