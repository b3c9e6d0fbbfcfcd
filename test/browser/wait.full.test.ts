import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { expect, test } from "@jest/globals";
import { soundPage } from "../../bench/inspector/site.ts";
import { browsing, signal } from "./browsing.ts";

// A step may wait for an hour here, so a test ends only if its target comes or the page is known to be at rest.
const web = browsing({ timeoutMs: 3 * 3_600_000 });
/** Longer than a page takes to count as being at rest. */
const LATE = 3000;
const SHOW = `function show() { document.querySelector("main").innerHTML += "<button>Pay</button>" }`;
const page = (script: string, css = "") => soundPage(`<script>${SHOW}; ${script}</script>`, css);
const PAY = { action: "click", target: "text=Pay" } as const;

async function afterOpening(pages, step: object = PAY) {
  const driver = await web.browser.drive(await web.serve(pages), signal);
  await driver.perform({ action: "open", path: "/" });
  return driver.perform(step).finally(() => driver.close());
}

test.each([
  ["an action", PAY, "Could not click text=Pay: nothing visible matches."],
  [
    "an assertion",
    { action: "expect", that: "visible", target: "text=Pay" },
    "Expected that text=Pay is visible, but nothing matches.",
  ],
])("%s stops waiting on a page where nothing can happen in time", async (_, step, message) => {
  const quiet = page("setTimeout(show, 1e8); setInterval(show, 1e8); clearInterval(setInterval(show, 3000))");

  expect(await afterOpening({ "/": quiet }, step)).toEqual({ ok: false, message });
});

test.each([
  ["a timer", page(`setTimeout(show, ${LATE})`)],
  ["an interval", page(`const id = setInterval(() => { clearInterval(id); show() }, ${LATE})`)],
  ["a timer with code as text", page(`setTimeout("show()", ${LATE})`)],
  ["animation frames", page(`const next = (at) => at > ${LATE} ? show() : requestAnimationFrame(next); next(0)`)],
  [
    "an animation",
    page("onanimationend = show", `h1 { animation: fade ${LATE}ms } @keyframes fade { to { opacity: 0.9 } }`),
  ],
  [
    "a worker",
    page(`new Worker(URL.createObjectURL(new Blob(["setTimeout(() => postMessage(1), ${LATE})"]))).onmessage = show`),
  ],
  ["a frame", page(`document.write("<iframe srcdoc='<script>setTimeout(parent.show, ${LATE})<\\/script>'></iframe>")`)],
  [
    "a computation in slices",
    page(`const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => performance.now() > ${LATE} ? show() : port2.postMessage(0); port2.postMessage(0)`),
  ],
  ["a stream of events", page(`new EventSource("/events").onmessage = (event) => { event.target.close(); show() }`)],
  ["a refresh tag", soundPage(`<meta http-equiv="Refresh" content="${LATE / 1000}; url=/ready">`)],
  [
    "a refresh header",
    (_, response) => response.writeHead(200, { refresh: `${LATE / 1000}; url=/ready` }).end(soundPage("")),
  ],
])("a step waits for what %s brings late", async (_, first) => {
  const events = (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    setTimeout(() => response.write("data: paid\n\n"), LATE);
  };

  expect(await afterOpening({ "/": first, "/events": events, "/ready": page("show()") })).toMatchObject({ ok: true });
});

test("a step waits for the app's socket, and not for a dev server's", async () => {
  const sockets = [];
  const server = createServer().on("upgrade", ({ headers }, socket) => {
    const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const protocol = headers["sec-websocket-protocol"];
    sockets.push(socket.on("error", () => {}));
    socket.write(
      `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: ${protocol}\r\n` +
        `Sec-WebSocket-Accept: ${createHash("sha1").update(key).digest("base64")}\r\n\r\n`,
    );
    if (protocol === "shop") setTimeout(() => socket.write(Buffer.from([0x81, 1, 49])), LATE);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const using = (protocol: string) =>
    afterOpening({
      "/": page(`new WebSocket("ws://127.0.0.1:${server.address().port}", "${protocol}").onmessage = show`),
    });

  const results = await Promise.all([using("shop"), using("vite-hmr")]).finally(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });

  expect(results).toMatchObject([{ ok: true }, { ok: false }]);
});
