import type { DatabaseKind, Detected, Folders, Toolchain } from "../toolchain.ts";

const ASK_REGISTRY = `
default = Gem.default_sources.first
chosen = [Bundler.settings.mirror_for(default).to_s, *Gem.sources.to_a].find { |address| address != default }
puts chosen ? "BUNDLE_MIRROR__ALL=#{chosen}" : [default, default.sub("//", "//index.")]`;

export const ruby: Toolchain = {
  files: {
    manifests: ["Gemfile", "Gemfile.lock", "*.gemspec"],
    projects: ["Gemfile"],
    packages: ["vendor/bundle", ".bundle"],
    tests: ["*_spec.rb"],
    checkSettings: [".rspec", ".rubocop.yml"],
  },
  patterns: {
    silencer: [/#\s*rubocop:disable/],
    testRunner: [/rspec|rails test/],
    launcher: [/bundle exec/],
    plainInstall: [/bundle (?:install|config)(?: \S+)*/],
  },
  ignored: ["**/vendor/bundle/", ".bundle/"],
  tools: [
    {
      name: "ruby",
      title: "Ruby",
      versionFiles: [".ruby-version"],
      probe: "bundle --version >/dev/null && ruby --version",
      // This Ruby builds native gems with conda's compiler, by that compiler's full name.
      packages: ["ruby", `gxx_impl_linux-${process.arch === "arm64" ? "aarch64" : "64"}`],
      series: ["3.4", "3.3", "3.2", "4.0"],
      askRegistry: ["ruby", "-rbundler", "-e", ASK_REGISTRY],
    },
  ],
  detect,
};

async function detect([app]: Folders): Promise<Detected | undefined> {
  const gemfile = await app.read("Gemfile");
  if (gemfile === undefined) return undefined;
  const uses = (gem: string): boolean => new RegExp(`^\\s*gem ["']${gem}`, "m").test(gemfile);
  const exec = (command: string, when: boolean): string[] => (when ? [`bundle exec ${command}`] : []);
  const rails = app.has("bin/rails");
  const database = rails ? await app.read("config/database.yml") : undefined;
  const adapter = /^\s*adapter:\s*(postg|mysql|trilogy)/m.exec(database ?? "")?.[1];
  const needs: DatabaseKind[] = adapter ? [adapter === "postg" ? "postgres" : "mysql"] : [];
  const asked = /^ruby\s+(["'][^#\n]*["'])/m.exec(gemfile)?.[1] ?? "*";
  const servers = [
    ...exec("rails server", rails),
    ...exec("rackup", app.has("config.ru")),
    ...exec("jekyll serve", uses("(jekyll|github-pages)")),
  ];
  const tests = [...exec("rspec", uses("rspec")), ...exec("rails test", rails), ...exec("rake test", uses("minitest"))];
  return {
    install: ["bundle config set --local path vendor/bundle && bundle install"],
    check: exec("rubocop", uses("rubocop")),
    test: tests.slice(0, 1),
    dev: servers.slice(0, 1),
    setup: exec("rails db:prepare", database !== undefined),
    tools: { ruby: asked.replace(/["',]/g, "").replace(/~>\s*(\d+\.\d+)(?!\.)/, "^$1") },
    needs,
    rendersPages: true,
  };
}
