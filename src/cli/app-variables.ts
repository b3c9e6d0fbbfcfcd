import { textVariable } from "../config/operator/variables.ts";
import type { Environment } from "../core/environment.ts";

/** Which of an App's credentials are set. With none, no App has been set up. */
export function appVariablesIn(env: Environment): string[] {
  return ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET"].filter((name) => textVariable(env, name));
}
