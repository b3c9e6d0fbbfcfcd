export * from "./faults.ts";
export * from "./paths.ts";
export * from "./shop.ts";
