import { GREEN, settings } from "./app-project.ts";

const json = (value) => JSON.stringify(value, null, 2);

const DATABASE = {
  "packages/db/package.json": json({
    name: "@shop/db",
    type: "module",
    exports: "./index.js",
    scripts: { migrate: "node migrate.js", seed: "node seed.js" },
    dependencies: { pg: "8.23.1" },
  }),
  "packages/db/index.js": `
import pg from "pg";
export async function query(text, values) {
  const client = new pg.Client(process.env.DATABASE_URL);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}`,
  "packages/db/migrate.js": `
import { readdirSync, readFileSync } from "node:fs";
import { query } from "./index.js";
for (const name of readdirSync("migrations")) {
  await query(readFileSync("migrations/" + name, "utf8"));
  console.log("Applied " + name);
}`,
  "packages/db/migrations/1-users.sql":
    "create table users (email text, password text, session uuid default gen_random_uuid(), colour text)",
  "packages/db/migrations/2-orders.sql": "create table orders (id serial, item text)",
  "packages/db/seed.js": `
import { query } from "./index.js";
const user = ["maintainer@example.com", process.env.SEED_PASSWORD, "rgb(${GREEN})"];
await query("insert into users (email, password, colour) values ($1, $2, $3)", user);
await query("insert into orders (item) values ('Teapot'), ('Two cups'), ('Green tea')");
console.log("Seeded " + user[0] + " with " + user[1]);`,
  "scripts/postgres.sh": {
    mode: "100755",
    content: `#!/bin/sh
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin | tr ' ' :)
initdb --no-sync --auth=trust --username=shop .postgres && exec postgres -D .postgres -k /tmp
`,
  },
};

const WEB = {
  "apps/web/package.json": json({
    name: "@shop/web",
    scripts: { dev: "next dev" },
    dependencies: { "@shop/db": "workspace:*", next: "16.4.3", react: "19.3.1", "react-dom": "19.3.1" },
  }),
  // Each start compiles in a throwaway copy, so nothing would read its source maps or its cache.
  "apps/web/next.config.mjs": `export default {
  basePath: "/shop",
  experimental: { turbopackSourceMaps: false, turbopackInputSourceMaps: false, turbopackFileSystemCacheForDev: false },
};`,
  "apps/web/app/layout.js": `
export const metadata = { title: "Shop" };
export default function Layout({ children }) {
  return <html lang="en"><body style={{ margin: 0, fontFamily: "sans-serif" }}>{children}</body></html>;
}`,
  "apps/web/app/page.js": `
import { query } from "@shop/db";
import { cookies } from "next/headers";
import { redirect } from "next/navigation";

export default async function Orders() {
  const session = (await cookies()).get("session")?.value;
  const [user] = await query("select * from users where session::text = $1", [session]);
  if (!user) redirect("/login");
  const orders = await query("select * from orders order by id");
  return (
    <main style={{ background: user.colour, color: "white", padding: 40, minHeight: 400 }}>
      <h1>Orders of {user.email}</h1>
      <ul>{orders.map(({ id, item }) => <li key={id}>{item}</li>)}</ul>
    </main>
  );
}`,
  "apps/web/app/login/page.js": `
import { query } from "@shop/db";
import { cookies } from "next/headers";
import { redirect } from "next/navigation";

async function signIn(form) {
  "use server";
  const given = [form.get("email"), form.get("password")];
  const [user] = await query("select * from users where email = $1 and password = $2", given);
  if (!user) return;
  (await cookies()).set("session", user.session, { httpOnly: true });
  redirect("/");
}

export default function Login() {
  return (
    <form action={signIn}>
      <label>Email <input name="email" /></label>
      <label>Password <input name="password" type="password" /></label>
      <button>Sign in</button>
    </form>
  );
}`,
};

const PASSWORD = `\${TEST_PASSWORD}`;

/** A pnpm workspace: Next.js under a base path, behind a login, with its users and orders in PostgreSQL. */
export const MONOREPO = {
  ...DATABASE,
  ...WEB,
  "package.json": json({ private: true, packageManager: "pnpm@10.34.10" }),
  "pnpm-workspace.yaml": "packages: [apps/*, packages/*]\n",
  ...settings({
    app: {
      directory: "apps/web",
      env: { DATABASE_URL: "postgres://shop@127.0.0.1:5432/postgres", SEED_PASSWORD: PASSWORD },
      services: "../../scripts/postgres.sh",
      setup: ["pnpm --filter @shop/db migrate", "pnpm --filter @shop/db seed"],
      login: [
        { open: "/login" },
        { type: "maintainer@example.com", into: "input[name=email]" },
        { type: PASSWORD, into: "input[type=password]" },
        { click: 'role=button[name="Sign in"]' },
        { expect: "text=Teapot" },
      ],
    },
  }),
};
