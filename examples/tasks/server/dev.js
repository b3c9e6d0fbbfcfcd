import { createServer } from "node:http";
import { createServer as createVite } from "vite";
import { createApi } from "./api.js";
import { seed } from "./seed.js";
import { TaskStore } from "./store.js";

const server = createServer();
const api = createApi(new TaskStore(seed));
// Hot reloading shares the server, so that the whole app is on one port.
const vite = await createVite({ server: { middlewareMode: true, hmr: { server } } });

server.on("request", (request, response) => {
  if (request.url?.startsWith("/api/")) api(request, response);
  else vite.middlewares(request, response);
});

const port = Number(process.env.PORT ?? 3000);
server.listen(port, "127.0.0.1", () => console.log(`Tasks is running at http://localhost:${port}/`));
