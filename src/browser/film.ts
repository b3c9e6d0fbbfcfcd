import sharp from "sharp";

export interface FilmFrame {
  png: Buffer;
  caption: string;
  failed: boolean;
}

const MAX_BYTES = 1_900_000;
const FRAME_MS = 1400;
const LAST_FRAME_MS = 3000;
/** Each attempt is smaller than the last, until the film fits. Only pages full of photographs need the later ones. */
const ATTEMPTS = [
  { width: 800, colours: 256 },
  { width: 560, colours: 64 },
  { width: 320, colours: 16 },
];

/**
 * A looping GIF of the frames, each above its caption. Undefined for a single frame, or when it cannot be made small
 * enough.
 */
export async function makeFilm(frames: readonly FilmFrame[]): Promise<Buffer | undefined> {
  if (frames.length < 2) return undefined;
  const delay = frames.map((_, index) => (index === frames.length - 1 ? LAST_FRAME_MS : FRAME_MS));
  for (const { width, colours } of ATTEMPTS) {
    const drawn = await Promise.all(
      frames.map((frame, index) => drawFrame(frame, `${index + 1}/${frames.length}`, width)),
    );
    const gif = await sharp(drawn, { join: { animated: true } })
      .gif({ delay, loop: 0, colours, dither: 0, effort: 3 })
      .toBuffer();
    if (gif.length <= MAX_BYTES) return gif;
  }
  return undefined;
}

async function drawFrame({ png, caption, failed }: FilmFrame, position: string, width: number): Promise<Buffer> {
  const [height, bar] = [Math.round(width * 0.625), Math.round(width * 0.05)];
  const letters = [...`${position}  ${failed ? "Failed: " : ""}${caption}`.replace(/[\p{Cc}\p{Cs}\p{Cn}]/gu, " ")];
  const line = letters.length > 88 ? `${letters.slice(0, 87).join("")}…` : letters.join("");
  const text = line.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${bar}" viewBox="0 0 800 40">
<rect width="800" height="40" fill="${failed ? "#a40e26" : "#1f2328"}"/>
<text x="14" y="26" fill="#fff" font-family="Liberation Sans, Arial, sans-serif" font-size="17" xml:space="preserve">${text}</text></svg>`;
  const page = await sharp(png).resize(width, height, { fit: "contain", background: "#d0d7de" }).toBuffer();
  return sharp(page)
    .extend({ bottom: bar })
    .composite([{ input: Buffer.from(svg), left: 0, top: height }])
    .png({ compressionLevel: 1 })
    .toBuffer();
}
