const SIGNATURES: readonly [mediaType: string, hex: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** The media type that the first bytes show, if they are those of a picture. */
export function pictureType(bytes: Buffer): string | undefined {
  return SIGNATURES.find(([, hex]) => hex.test(bytes.toString("hex", 0, 12)))?.[0];
}
