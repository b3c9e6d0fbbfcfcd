export * from "./findings.ts";
export * from "./script.ts";
export * from "./server.ts";
