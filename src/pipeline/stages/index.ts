import type { StageDefinition } from "../../config/config.ts";
import type { StageWork } from "../context.ts";
import { agentStage } from "./agent.ts";
import { ciStage } from "./ci.ts";
import { commandStage, gateStage } from "./gate.ts";
import { mergeStage } from "./merge.ts";
import { planStage } from "./plan.ts";
import { qaStage } from "./qa/stage.ts";
import { reproduceStage } from "./reproduce.ts";
import { swarmStage } from "./swarm/stage.ts";
import { testsStage } from "./tests.ts";
import { uiReviewStage } from "./ui-review/stage.ts";

export const STAGE_WORK: Record<StageDefinition["kind"], StageWork> = {
  plan: planStage,
  agent: agentStage,
  gate: gateStage,
  command: commandStage,
  reproduce: reproduceStage,
  "ui-review": uiReviewStage,
  tests: testsStage,
  qa: qaStage,
  swarm: swarmStage,
  merge: mergeStage,
  ci: ciStage,
};
