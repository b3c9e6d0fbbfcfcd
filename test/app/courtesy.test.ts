import { expect, test } from "@jest/globals";
import { isCourtesy } from "../../src/app/text/command-line.ts";

test.each(["Thanks, Bob", "thank you @colleague!", "Nice work, thanks Zoë 🎉", "🙏", "Thanks. :heart:"])(
  "%j asks for nothing",
  (text) => expect(isCourtesy(text)).toBe(true),
);

test.each(["Thanks, revert it", "Thanks. Rename it.", "Thanks, Bob, but why?", "Thanks?", "Yes", "👍", "Revert", ""])(
  "%j may be a request",
  (text) => expect(isCourtesy(text)).toBe(false),
);
