import type { Detected, Folders, Toolchain } from "../toolchain.ts";

/** Composer has no variable for its registry, so the operator's choice is allowed but has to be in `composer.json`. */
const ASK_REGISTRY = String.raw`composer config --global --list | sed -n 's/^\[repositories\..*\.url\] //p'`;

export const php: Toolchain = {
  files: {
    manifests: ["composer.json", "composer.lock"],
    projects: ["composer.json"],
    packages: ["vendor"],
    checkSettings: ["phpunit.xml*"],
  },
  patterns: { testRunner: [/phpunit|pest|php artisan test/], plainInstall: [/composer install(?: -\S+)*/] },
  ignored: [".phpunit.result.cache", ".phpunit.cache/"],
  tools: [
    { name: "php", title: "PHP", probe: "php --version", packages: ["php"], series: ["8.5", "8.1", "7.4"] },
    {
      name: "composer",
      title: "Composer",
      probe: "command -v composer",
      packages: [],
      series: [],
      askRegistry: ["sh", "-c", ASK_REGISTRY],
    },
  ],
  detect,
};

async function detect([app]: Folders): Promise<Detected | undefined> {
  const manifest = await app.read("composer.json");
  if (manifest === undefined) return undefined;
  const when = (applies: boolean, command: string): string[] => (applies ? [command] : []);
  const laravel = app.has("artisan");
  const hasTests = app.has("phpunit.xml") || app.has("phpunit.xml.dist");
  const publicFolder = ["public", "."].find((folder) => app.has(`${folder}/index.php`));
  const asked = /"php"\s*:\s*"([^"]+)"/.exec(manifest)?.[1] ?? "*";
  return {
    install: ["composer install --no-interaction"],
    installHooks: ["composer dump-autoload"],
    check: when(app.has("phpstan.neon") || app.has("phpstan.neon.dist"), "vendor/bin/phpstan analyse"),
    test: when(hasTests, laravel ? "php artisan test" : "vendor/bin/phpunit"),
    // Without `--no-reload`, Laravel hides the database's variables from its server.
    dev: laravel ? ["php artisan serve --no-reload"] : when(!!publicFolder, `php -S 127.0.0.1:8000 -t ${publicFolder}`),
    setup: when(laravel, "php artisan migrate --force"),
    seed: when(laravel, "php artisan db:seed --force"),
    tools: { php: asked.replace(/\|+/g, "||").replaceAll(",", " "), composer: "*" },
    rendersPages: true,
  };
}
