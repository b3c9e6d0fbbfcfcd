import picomatch from "picomatch";
import { fileMatcher } from "./table.ts";

export const matcher = (...globs: string[]): ((path: string) => boolean) => picomatch(globs, { dot: true });

export const isTestFile = fileMatcher("tests");
export const isManifest = fileMatcher("manifests");
export const isSnapshot = matcher(
  "**/__snapshots__/**",
  "**/*-snapshots/**",
  "**/*.{snap,snapshot,golden}",
  "**/*.{expected,approved}{,.*}",
);

export const isPageFile = picomatch("**/*.{jsx,tsx,vue,svelte,astro,html,css,scss,less,ejs,hbs,pug,erb,njk}", {
  dot: true,
});

export const isInPageFolder = picomatch("**/{public,static,client,web,www,components,pages}/**");
