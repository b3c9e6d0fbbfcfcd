const MAX_BODY_BYTES = 100_000;

/** An error whose message is meant for the user. */
export class HttpError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<Record<string, unknown>>}
 */
export async function readJson(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw new HttpError(413, "The request is too large.");
  try {
    const body = JSON.parse(Buffer.concat(chunks).toString());
    if (body?.constructor === Object) return body;
  } catch {
    // Answered below, like any other body that is not an object.
  }
  throw new HttpError(400, "The body must be a JSON object.");
}

/**
 * @param {import("node:http").ServerResponse} response
 * @param {number} status
 * @param {unknown} [body]
 * @returns {void}
 */
export function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
