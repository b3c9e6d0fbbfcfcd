/**
 * Test processes live for seconds and share the cores. So only hot loops are optimised, WebAssembly is compiled once,
 * and garbage is collected less often and without helper threads. Later versions of Node do not know the first flag.
 */
export const V8_FLAGS = [
  ...(process.versions.node.startsWith("20.") ? ["--interrupt-budget=3000000"] : []),
  ...["--no-wasm-tier-up", "--no-wasm-dynamic-tiering"],
  ...["--single-threaded-gc", "--min-semi-space-size=16"],
];
