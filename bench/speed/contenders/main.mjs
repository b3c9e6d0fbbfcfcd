// The contenders are JavaScript, so that no TypeScript loader is part of their time and memory.

/**
 * @typedef {object} Job
 * @property {string} module The contender's file in this folder.
 * @property {string} prompt
 * @property {string} workDir An empty folder.
 * @property {{ folder: string, baseUrl: string }[]} conversations
 * @property {boolean} [sandboxEach]
 * @property {boolean} [unconfined] Without a sandbox, as the peer runs.
 * @property {string} [peerDir] Where the peer is installed.
 * @property {string[]} [tools] The peer's tools. Without a list it has its default ones.
 */

/** @type {Job} */
const job = JSON.parse(process.argv[2]);
const converse = await (await import(`./${job.module}`)).load(job);
const start = performance.now();
await converse();
console.log(Math.round(performance.now() - start));
