const MARKER = /<!-- orchestrate:(\S+) -->\s*$/;

/** Ends a text with a hidden key, by which it is found again after a crash or a lost answer. */
export function withMarker(body: string, key: string): string {
  const encoded = encodeURIComponent(Buffer.from(key).toString()).replaceAll("%3A", ":").replaceAll("--", "-%2D");
  return `${body.trimEnd()}\n\n<!-- orchestrate:${encoded} -->`;
}

/** Reads a text's key. Only a marker at the very end counts, so that a quoted marker is ignored. */
export function markerOf(body: string): string | undefined {
  const encoded = MARKER.exec(body)?.[1];
  try {
    return encoded === undefined ? undefined : decodeURIComponent(encoded);
  } catch {
    return undefined;
  }
}

/** Normalises a text for comparison with GitHub's copy, which has other line ends after an edit in the browser. */
export function withoutMarker(body: string): string {
  return Buffer.from(body).toString().replace(MARKER, "").replaceAll("\r\n", "\n").trim();
}
