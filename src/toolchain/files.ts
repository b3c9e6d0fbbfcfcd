import picomatch from "picomatch";

export const matcher = (...globs: string[]): ((path: string) => boolean) => picomatch(globs, { dot: true });

export const isTestFile = matcher(
  "**/{test,tests,__tests__,spec,e2e}/**",
  "**/*.{test,spec,cy}.*",
  "**/{test.*,tests.py,test_*.py,*_test.*,*_spec.rb,*Test.java}",
);
export const isSnapshot = matcher(
  "**/__snapshots__/**",
  "**/*-snapshots/**",
  "**/*.{snap,snapshot,golden}",
  "**/*.{expected,approved}{,.*}",
);

export const isManifest = picomatch(
  "**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,pnpm-workspace.yaml,yarn.lock,.npmrc," +
    "requirements*.txt,pyproject.toml,uv.lock,poetry.lock,go.mod,Cargo.toml,Gemfile,Gemfile.lock,composer.json}",
  { dot: true },
);

export const isPageFile = picomatch("**/*.{jsx,tsx,vue,svelte,astro,html,css,scss,less,ejs,hbs,pug,erb,njk}", {
  dot: true,
});

export const isInPageFolder = picomatch("**/{public,static,client,web,www,components,pages}/**");
