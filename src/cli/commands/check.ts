import { readOperator } from "../../config/operator/read.ts";
import { checkJson, checkText } from "../check-report.ts";
import { loadWorkingConfig } from "../working-config.ts";

export interface CheckOptions {
  json?: boolean;
  run?: boolean;
}

export async function run(options: CheckOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const operator = await readOperator(env);
  const checked = await loadWorkingConfig(process.cwd(), operator);
  const valid = checked.config.errors.length === 0;
  const print = (text: string, fields: object = {}): void => {
    process.stdout.write(`${options.json ? JSON.stringify({ ...checkJson(checked), ...fields }, null, 2) : text}\n`);
  };
  if (!options.run) {
    print(checkText(checked));
    return valid ? 0 : 1;
  }
  if (!valid) {
    print(`${checkText(checked)}\nThe app was not started. Correct the errors first.`, { run: null });
    return 1;
  }
  if (!options.json) print(`${checkText(checked)}\n`);
  // The sandbox and the browser take a while to load, which a plain check should not wait for.
  const { appCheckText, checkApp } = await import("../check-app.ts");
  const result = await checkApp(checked, operator);
  print(`\n${appCheckText(result)}`, { run: result });
  return result.ok ? 0 : 1;
}
