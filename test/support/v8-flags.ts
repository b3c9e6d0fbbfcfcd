/**
 * A process that lives for seconds spends much of its time optimising code that it hardly runs again. With this
 * budget only hot loops are optimised. Later versions of Node do not know the flag.
 */
export const V8_FLAGS = process.versions.node.startsWith("20.") ? ["--interrupt-budget=3000000"] : [];
