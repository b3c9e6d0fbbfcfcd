export * from "./building.ts";
export * from "./delivery.ts";
export * from "./greeting.ts";
export * from "./reviewing.ts";
export * from "./swarm.ts";
