import { setFlagsFromString } from "node:v8";
import { V8_FLAGS } from "../v8-flags.ts";

for (const flag of V8_FLAGS) setFlagsFromString(flag);
