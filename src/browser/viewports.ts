import type { Viewport } from "./browser.ts";
import { DESKTOP_WIDTH, PHONE_WIDTH } from "./tab.ts";

export const PHONE: Viewport = { label: "phone", width: PHONE_WIDTH, dark: false };
export const DESKTOP: Viewport = { label: "desktop", width: DESKTOP_WIDTH, dark: false };
