import { describe, expect, test } from "@jest/globals";
import { resolveCommands } from "../../src/config/detect.ts";
import { detectedSettings } from "../../src/config/settings/setup.ts";
import { isManifest } from "../../src/toolchain/files.ts";
import { configured, errorsOf, type Files, memorySource } from "./configured.ts";

const SETTINGS = ".github/orchestrate.yml";
const manifest = (fields: object, folder = "") => ({ [`${folder}package.json`]: JSON.stringify(fields) });
const detect = async (files: Files, granted?) =>
  resolveCommands(memorySource(files), (await configured(files)).settings, granted);
const ci = (steps: string, job = "") => ({
  ".github/workflows/ci.yml": `on: [push, pull_request]\njobs:\n  ci:\n    ${job}\n    steps: ${steps}\n`,
});
const APP = manifest({ scripts: { dev: "node app.js" } });

describe("versions", () => {
  test.each([
    [{ ".nvmrc": "\ufeffv22.3.0 # pinned\r\n", ...manifest({ engines: { node: ">=18" } }) }, { node: "22.3.0" }],
    [{ ".nvmrc": "lts/iron", ...APP }, { node: "20" }],
    [
      { ".tool-versions": "nodejs 24.1.0\npython 3.13.1\n", ...APP },
      { node: "24.1.0", python: "3.13.1" },
    ],
    [
      { "mise.toml": '[tools]\nnode = "22"\ngo = { version = "1.24" }\n', ...APP },
      { node: "22", go: "1.24" },
    ],
    [{ ...APP, ...ci("[{ with: { node-version: 22 } }]") }, { node: "22" }],
    [
      {
        ...manifest({ engines: { node: ">=22" } }),
        ...ci(`[{ with: { node-version: "\${{ matrix.n }}" } }]`, "strategy: { matrix: { n: [20, 22, 24] } }"),
      },
      { node: "22 || 24" },
    ],
    [manifest({ packageManager: "pnpm@11.1.0", engines: { node: ">=18" } }), { node: ">=22.13" }],
    [manifest({ packageManager: "bun@1.2.4" }), { node: "*", bun: "1.2.4" }],
    [{ "pyproject.toml": '[project]\nrequires-python = "~=3.11"\n' }, { python: "^3.11", uv: "*" }],
    [{ "requirements.txt": "", ".python-version": "3.10\n" }, { python: "3.10" }],
    [{ "requirements.txt": "", [SETTINGS]: "commands: { install: false }" }, undefined],
    [{ "go.mod": "module x\n\ngo 1.22.1\n" }, { go: ">=1.22.1" }],
    [{ Gemfile: 'ruby "~> 3.3.0"\n' }, { ruby: "~> 3.3.0" }],
    [{ "composer.json": '{"require":{"php":"^8.1|^8.2"}}' }, { php: "^8.1||^8.2", composer: "*" }],
    [
      { ...APP, ".nvmrc": "20", [SETTINGS]: "tools: { node: 24, redis: 7 }" },
      { node: "24", redis: "7" },
    ],
    [{ ...APP, ".nvmrc": "https://example.test/node::22" }, { node: "*" }],
  ])("%j asks for %j", async (files, tools) => {
    expect((await detect(files)).tools).toEqual(tools);
  });

  test.each([
    ["tools: { perl: 5 }", '"perl" is not a known key'],
    ["tools: { node: other-channel::nodejs }", "tools.node must be a version"],
    ["app: { databases: [oracle] }", 'cannot be "oracle"'],
    ["app: { proxy: { /api: 'http://example.test:3000' } }", "must be a port"],
  ])("%s is refused", async (text, message) => {
    expect(errorsOf(await configured({ [SETTINGS]: text }))).toEqual([expect.stringContaining(message)]);
  });
});

describe("languages", () => {
  const VENV = "python3 -m venv .venv && .venv/bin/pip install";
  test.each([
    [
      "Django",
      { "manage.py": "", "requirements.txt": "Django", "requirements/dev.txt": "", "shop/tests.py": "" },
      {
        install: [`${VENV} -r requirements.txt -r requirements/dev.txt`],
        test: ["python3 manage.py test"],
        dev: ["python3 manage.py runserver --noreload"],
        setup: ["python3 manage.py migrate --noinput"],
        paths: [".venv/bin"],
      },
    ],
    [
      "FastAPI beside a front end",
      {
        ...{ "pyproject.toml": "fastapi pytest", "uv.lock": "", "app/main.py": "api = FastAPI()" },
        ...{ "tests/test_a.py": "", "index.html": "", ...manifest({ scripts: { dev: "vite" } }) },
      },
      { test: ["python3 -m pytest"], dev: ["uvicorn app.main:api", "npm run dev"] },
    ],
    [
      "Flask",
      { "requirements.txt": "Flask", "blog/__init__.py": "Flask(__name__)" },
      { dev: ["flask --app blog run"] },
    ],
    [
      "Go with a Makefile",
      { "go.mod": "", Makefile: "test:\n", "cmd/server/main.go": "", "a_test.go": "", ...ci("[{ run: make test }]") },
      { check: ["go vet ./..."], test: ["make test"], dev: [expect.stringMatching(/ go run \.\/cmd\/server$/)] },
    ],
    [
      "a Go library",
      { "go.mod": "", "client.go": 'package client\nimport "net/http"' },
      { dev: [], test: ["go test -count=1 ./..."] },
    ],
    [
      "Rails",
      { Gemfile: "", "bin/rails": "", "config/database.yml": "default:\n  adapter: postgresql" },
      { dev: ["bundle exec rails server"], setup: ["bundle exec rails db:prepare"], databases: [{ kind: "postgres" }] },
    ],
    [
      "Laravel, whose package.json builds its assets",
      { "composer.json": "{}", artisan: "", ...manifest({ scripts: { dev: "vite", build: "vite build" } }) },
      { dev: ["php artisan serve --no-reload"], build: ["npm run build"] },
    ],
    [
      "a Node app with requirements for its docs",
      { ...APP, "requirements.txt": "mkdocs" },
      { install: ["npm install --no-package-lock"], dev: ["npm run dev"] },
    ],
  ])("%s", async (_, files, expected) => {
    expect(await detect(files)).toMatchObject(expected);
  });

  test.each(["bun.lock", "requirements/dev.txt", "api/Pipfile", "go.sum", "composer.lock", "patches/a.patch"])(
    "%s is a manifest",
    (path) => expect(isManifest(path)).toBe(true),
  );
});

describe("several projects", () => {
  const TWO = {
    ...manifest({ scripts: { dev: "vite", lint: "eslint ." } }, "client/"),
    ...manifest({ scripts: { dev: "node .", test: "jest" } }, "backend/"),
    ...manifest({ scripts: { dev: "vite" } }, "examples/demo/"),
  };

  test.each([
    [
      "Traefik",
      { "compose.yaml": "services: { api: { labels: { r: PathPrefix(`/api`), a.server.port: 3000 } } }" },
      { "/api": "3000" },
    ],
    [
      "nginx",
      {
        "docker-compose.yml": "services: { proxy: { image: 'nginx:1' } }",
        "nginx/default.conf": "location /api/ {\n proxy_pass http://backend:3000/;\n}",
      },
      { "/api/": "3000/" },
    ],
  ])("a client and a backend both start, behind the paths that %s routes", async (_, files, proxy) => {
    expect(await detect({ ...TWO, ...files })).toMatchObject({
      install: ["cd backend && npm install --no-package-lock", "cd client && npm install --no-package-lock"],
      check: ["cd client && npm run lint"],
      test: ["cd backend && npm test"],
      dev: ["cd backend && npm run dev", "cd client && npm run dev"],
      proxy,
    });
  });

  test("a subfolder that the root's script starts is installed, and not started twice", async () => {
    const root = manifest({
      scripts: { dev: "concurrently 'npm run dev --prefix client' 'cd backend && npm run dev'" },
    });
    const { install, dev } = await detect({ ...TWO, ...root });
    expect([install.length, dev]).toEqual([3, ["npm run dev"]]);
  });

  test("among many, none is chosen, and the warning says how to choose", async () => {
    const commands = await detect(Object.assign({}, ..."abcd".split("").map((name) => manifest({}, `${name}/`))));
    expect(commands).toMatchObject({ install: [], warnings: [{ message: expect.stringContaining("app.directory") }] });
  });

  test("workspace packages without their entry files are built, each after what it imports", async () => {
    const built = (name, dependencies = {}) =>
      manifest(
        { name, exports: { ".": "./dist/index.js" }, scripts: { build: "tsc" }, dependencies },
        `packages/${name}/`,
      );
    const commands = await detect({
      ...manifest({ workspaces: ["*/*"], scripts: { prepare: "husky", postinstall: "node generate.js" } }),
      ...manifest({ scripts: { dev: "vite" }, dependencies: { a: "*", ready: "*" } }, "apps/web/"),
      ...{ ...built("a", { b: "*" }), ...built("b"), ...built("unused"), ...built("ready") },
      "packages/ready/dist/index.js": "",
    });
    expect(commands).toMatchObject({
      install: ["npm install --no-package-lock"],
      installHooks: ["npm run postinstall"],
      build: ["cd packages/b && npm run build", "cd packages/a && npm run build"],
      dev: ["cd apps/web && npm run dev"],
    });
  });

  test("a folder's name stays one word of a command", async () => {
    const { dev } = await detect(manifest({ scripts: { dev: "vite" } }, "my shop; $(x)/"));
    expect(dev).toEqual(["cd 'my shop; $(x)' && npm run dev"]);
  });
});

describe("checks", () => {
  test.each([
    [{ lint: "biome check --write" }, ["npm exec -c 'biome check'"]],
    [{ lint: "eslint . --fix && prettier --write ." }, ["npm exec -c 'eslint . && prettier --check .'"]],
    [{ lint: "npm run tidy", tidy: "eslint --fix ." }, ["npm exec -c 'eslint .'"]],
    [{ lint: "eslint --fix .", "lint:check": "eslint ." }, ["npm run lint:check"]],
    [{ lint: "eslint --fix-dry-run ." }, ["npm run lint"]],
  ])("%j rewrite nothing", async (scripts, check) => {
    expect((await detect(manifest({ scripts }))).check).toEqual(check);
  });

  test.each([
    ["turbo run lint", "eslint --fix .", ["cd packages/a && npm exec -c 'eslint .'", "cd packages/b && npm run lint"]],
    [
      "biome check --write && npm run lint --workspaces",
      "eslint --fix .",
      ["npm exec -c 'biome check'", "cd packages/a && npm exec -c 'eslint .'", "cd packages/b && npm run lint"],
    ],
    ["turbo run lint", "eslint .", ["npm run lint"]],
    ["eslint .", "eslint --fix .", ["npm run lint"]],
  ])("`%s` over a package's `%s` rewrites nothing", async (lint, own, check) => {
    const commands = await detect({
      ...manifest({ workspaces: ["packages/*"], scripts: { lint } }),
      ...manifest({ scripts: { lint: own } }, "packages/a/"),
      ...manifest({ scripts: { lint: "tsc" } }, "packages/b/"),
    });
    expect(commands.check).toEqual(check);
  });

  test("the tests get the plain variables that CI gives them, but not its secrets or its database", async () => {
    const env = `CAN_SEED: 1, KEY: "\${{ secrets.KEY }}", NAME: "a; b", MYSQL_PORT: 33061, PATH: /opt, OWN: ci`;
    const commands = await detect({
      ...manifest({ scripts: { test: "jest", "test:e2e": "x" } }),
      ...ci(`[{ run: npm run test:e2e, env: { E2E: 1 } }, { run: npm run test, env: { ${env} } }]`, "env: { TZ: UTC }"),
      [SETTINGS]: "app: { env: { OWN: team } }",
    });
    expect(commands.test).toEqual(["TZ=UTC CAN_SEED=1 npm test"]);
  });

  test.each([
    ["[{ run: npm install }]", "npm install --no-save"],
    ["[{ run: npm install }, { run: npm ci }]", "npm ci"],
    ["[{ run: npm install --global npm }]", "npm ci"],
  ])("the lock file has to be complete only if CI demands it: %s", async (steps, install) => {
    expect((await detect({ ...APP, "package-lock.json": "{}", ...ci(steps) })).install).toEqual([install]);
  });

  test("include what CI and the dev container run, and nothing of a release", async () => {
    const scripts = { lint: "x", "format:check": "x", "check:publish": "x", deploy: "x", codegen: "x" };
    const commands = await detect({
      ...manifest({ scripts }),
      ...ci('[{ run: "npm ci && npm run format:check" }, { run: npm run deploy }]'),
      ".github/workflows/release.yml": "on: release\njobs: { a: { steps: [{ run: npm run check:publish }] } }",
      ".devcontainer/devcontainer.json": '{\n// Set-up\n"postCreateCommand": ["npm", "run", "codegen"]}',
    });
    expect(commands).toMatchObject({ check: ["npm run format:check", "npm run lint"], build: ["npm run codegen"] });
  });
});

describe("databases", () => {
  const SHOP = {
    ...manifest({ scripts: { dev: "next dev", "db:migrate": "x", "db:seed": "x" } }),
    ".env.example":
      "\ufeffPOSTGRES_URL=postgresql://***\r\nAUTH_SECRET=\r\nSTRIPE_SECRET_KEY=\r\nREDIS_HOST=localhost\r\n",
  };

  test("one that the example's variables name is started, filled and pointed at", async () => {
    const commands = await detect(SHOP);
    expect(commands).toMatchObject({
      envFiles: [
        String.raw`cp .env.example .env && printf '\n%s' 'POSTGRES_URL=postgresql://app:app@127.0.0.1:5432/app' >> .env`,
      ],
      databases: [{ kind: "postgres" }],
      setup: ["npm run db:migrate"],
      seed: ["npm run db:seed"],
      env: { POSTGRES_URL: "postgresql://app:app@127.0.0.1:5432/app", AUTH_SECRET: expect.stringMatching(/^.{32}$/) },
    });
    expect(commands.env).not.toHaveProperty("STRIPE_SECRET_KEY");
  });

  test("compose's and CI's keep their account, and no text of theirs reaches a command unchecked", async () => {
    const { databases, env, tools } = await detect({
      ...APP,
      ...ci("[]", "services: { cache: { image: 'redis:7' } }"),
      "compose.yml": `services:
        db: { image: "mysql:8.4", environment: ["MYSQL_USER=shop", "MYSQL_PASSWORD=it's", "MYSQL_DATABASE=\${NAME:-orders}"] }
        app: { environment: { DB_HOST: db } }
        admin: { image: mongo, profiles: [tools] }`,
    });
    expect(databases).toMatchObject([{ kind: "mysql", user: "shop", password: "app" }, { kind: "redis" }]);
    expect(tools).toMatchObject({ mysql: ">=8", redis: ">=7" });
    expect(env).toMatchObject({
      DB_HOST: "127.0.0.1",
      DATABASE_URL: "mysql://shop:app@127.0.0.1:3306/orders",
      REDIS_URL: "redis://127.0.0.1:6379/0",
    });
  });

  test.each([
    ["starts its own services", "app: { services: ./postgres.sh }", undefined],
    ["names its own database", "app: { env: { DATABASE_URL: x } }", undefined],
    ["turns them off", "app: { databases: false }", undefined],
    ["is granted a database's address", "", { env: { POSTGRES_URL: "postgres://staging/db" }, services: [] }],
    ["is granted a service", "", { env: {}, services: [{ localPort: 5432, host: "staging", port: 5432 }] }],
  ])("a team that %s gets none, and no migration is run for it", async (_, settings, granted) => {
    const commands = await detect({ ...SHOP, [SETTINGS]: settings }, granted);
    expect([commands.databases, commands.setup, commands.seed]).toEqual([undefined, undefined, undefined]);
  });

  test.each([
    [{ "src/db.js": "open(process.env.STORE || '/etc/shop/shop.db')" }, { STORE: "./store.scratch.db" }],
    [{ "config.py": 'os.environ.get("STORE", "/data/shop.sqlite3")' }, { STORE: "./store.scratch.db" }],
    [{ ".env.example": "STORE=file:/data/shop.db" }, { STORE: "file:./store.scratch.db" }],
    [{ "src/db.js": "open(process.env.STORE ?? '/data/shop.db')", ".env.example": "STORE=shop.db" }, undefined],
    [{ "src/db.js": "open(process.env.STORE || './data/shop.db')" }, undefined],
  ])("an SQLite file that only a container could write is moved into the tree: %j", async (files, env) => {
    expect((await detect({ ...APP, ...files })).env).toEqual(env);
  });

  test("the settings can name them", async () => {
    const { databases } = await detect({ ...APP, [SETTINGS]: "app:\n  databases: PostgreSQL, mongo" });
    expect(databases.map(({ kind }) => kind)).toEqual(["postgres", "mongodb"]);
  });

  test("what was detected, written as settings, gives the same commands", async () => {
    const detected = await detect(SHOP);
    const { setup, ...rest } = detected;
    const files = { ...SHOP, [SETTINGS]: detectedSettings(detected) };
    expect(await detect(files)).toEqual(rest);
    expect((await configured(files)).settings.app.setup).toEqual(setup);
  });
});
