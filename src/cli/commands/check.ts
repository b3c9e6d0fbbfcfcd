import { readOperator } from "../../config/read-operator.ts";
import { checkJson, checkText } from "../check-report.ts";
import { loadWorkingConfig } from "../working-config.ts";

export interface CheckOptions {
  json?: boolean;
}

export async function run(options: CheckOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const checked = await loadWorkingConfig(process.cwd(), await readOperator(env));
  process.stdout.write(`${options.json ? JSON.stringify(checkJson(checked), null, 2) : checkText(checked)}\n`);
  return checked.config.errors.length > 0 ? 1 : 0;
}
