import type { Change } from "./change.ts";
import { PAGE_CHANGES } from "./page-changes.ts";
import { SERVER_BUGS } from "./server-bugs.ts";
import { SERVER_CLEAN } from "./server-clean.ts";

/** Small changes to examples/tasks. They are model-written and model-labelled. */
export const CHANGES: Change[] = [...SERVER_BUGS, ...SERVER_CLEAN, ...PAGE_CHANGES];
