import { DATABASES, type Database } from "../../toolchain/databases.ts";
import { DATABASE_KINDS, type DatabaseKind, type Folder, type ToolRanges } from "../../toolchain/toolchain.ts";

type Variables = Readonly<Record<string, string>>;

const HOST = "127.0.0.1";
/** The part of a connection that a variable holds, by the end of its name. */
const PARTS = {
  url: "URL|URI|DSN|CONNECTION_STRING",
  host: "HOST|HOSTNAME|SERVER",
  port: "PORT",
  user: "USER|USERNAME",
  password: "PASS|PASSWORD",
  name: "DB|NAME|DATABASE|DBNAME",
};
type Part = keyof typeof PARTS;
const DATABASE_SOURCE = /(^|\/)[\w.-]*(sqlite|db|database|config|settings)[\w.-]*\.([cm]?[jt]s|py)$/i;
/** A variable that is set to, or falls back on, an SQLite file where only a container can write. */
const CONTAINER_FILE =
  /\b([A-Z][A-Z\d_]*)(?:=|["'\]) ]*(?:\|\||\?\?|,|or)\s*["'])(file:)?\/(?:data|etc|var|srv|opt|app)\/[\w./-]+\.(?:db|sqlite3?)\b/g;
const GENERIC_PREFIX = "DB|DATABASE";

/** Which part of this database's connection a variable holds. `DB_HOST` and its like belong to the main database. */
function partOf(name: string, value: string, kind: DatabaseKind, isMain: boolean): Part | undefined {
  const { scheme } = DATABASES[kind];
  if (new RegExp(`^(${scheme.source})(\\+\\w+)?://`).test(value)) return "url";
  if (/^\w[\w+]*:\/\/|^file:/.test(value)) return undefined;
  const prefix = isMain ? `${scheme.source}|${GENERIC_PREFIX}` : scheme.source;
  return (Object.keys(PARTS) as Part[]).find((part) => new RegExp(`^(${prefix})_?(${PARTS[part]})$`, "i").test(name));
}

function imageOf(kind: DatabaseKind, images: readonly string[]): string | undefined {
  const { name, aliases = [] } = DATABASES[kind].tool;
  return images.find((image) => [name, ...aliases].includes(image.replace(/[:@].*/, "")));
}

/** The databases that these images and variables ask for. */
export function statedDatabases(images: readonly string[], variables: Variables): DatabaseKind[] {
  const entries = Object.entries(variables);
  const kinds = DATABASE_KINDS.filter((kind) => {
    const chosen = new RegExp(
      `^(${GENERIC_PREFIX})_(CONNECTION|TYPE|DIALECT|CLIENT|DRIVER)=(${DATABASES[kind].scheme.source})$`,
    );
    // Templates list `REDIS_HOST` whether or not they use Redis.
    const telling = kind === "redis" ? ["url"] : ["url", "host"];
    const asks = ([name, value]: [string, string]): boolean =>
      chosen.test(`${name}=${value}`) || telling.includes(partOf(name, value, kind, false) ?? "");
    return imageOf(kind, images) || entries.some(asks);
  });
  const unnamed = variables.DATABASE_URL === "" && kinds.every((kind) => kind === "redis");
  return unnamed ? ["postgres", ...kinds] : kinds;
}

/** True if these variables already point the app at a database, which is then not ours to start or to migrate. */
export function namesDatabase(variables: Variables): boolean {
  return Object.entries(variables).some(
    ([name, value]) =>
      /^(DATABASE|DB)_URL$/.test(name) ||
      DATABASE_KINDS.some((kind) => ["url", "host"].includes(partOf(name, value, kind, true) ?? "")),
  );
}

export function describesDatabase(name: string, value: string): boolean {
  return DATABASE_KINDS.some((kind) => partOf(name, value, kind, true));
}

/** Points the variables of such SQLite files at a file in the throwaway tree, which is never committed. */
export async function movedDatabaseFiles(app: Folder, variables: Variables): Promise<Record<string, string>> {
  const sources = app.files.filter((file) => DATABASE_SOURCE.test(file)).slice(0, 30);
  const stated = Object.entries(variables).map((pair) => pair.join("="));
  const found = [...(await Promise.all(sources.map(app.read))).join("\n").matchAll(CONTAINER_FILE)].filter(
    ([, name = ""]) => !variables[name],
  );
  return Object.fromEntries(
    [...found, ...stated.join("\n").matchAll(CONTAINER_FILE)].map(([, name = "", scheme = ""]) => [
      name,
      `${scheme}./${name.toLowerCase()}.scratch.db`,
    ]),
  );
}

/** The server's major version, where its own image has one in its tag. */
export function databaseRanges(kinds: readonly DatabaseKind[], images: readonly string[]): ToolRanges {
  const major = (kind: DatabaseKind): string | undefined =>
    /^(?:postgres|mysql|mongo|redis):(\d+)/.exec(imageOf(kind, images) ?? "")?.[1];
  return Object.fromEntries(kinds.map((kind) => [kind, major(kind) ? `>=${major(kind)}` : "*"]));
}

function plain(text: string | undefined): string | undefined {
  return text && /^\w[\w.-]{0,30}$/.test(text) ? text : undefined;
}

/** Plans one server with the account that the repository's variables name, and points those variables at it. */
function planDatabase(kind: DatabaseKind, isMain: boolean, variables: Variables): [Database, Record<string, string>] {
  const server = DATABASES[kind];
  const own = Object.entries(variables).map(([name, value]) => ({
    name,
    value,
    part: partOf(name, value, kind, isMain),
  }));
  const urls = own.flatMap(({ part, value }) => (part === "url" && URL.canParse(value) ? [new URL(value)] : []));
  const stated = (part: Part, inUrl: string | undefined): string | undefined =>
    [...own.filter((entry) => entry.part === part).map(({ value }) => value), inUrl].map(plain).find(Boolean);
  const account = (part: Part, inUrl: string | undefined): string =>
    server.hasAccounts ? (stated(part, inUrl) ?? "app") : "";
  const [user, password] = [account("user", urls[0]?.username), account("password", urls[0]?.password)];
  const name = kind === "redis" ? "0" : (stated("name", urls[0]?.pathname.slice(1)) ?? "app");
  const { port } = server;
  const address = (written: string): string => {
    // A driver after the scheme is kept, as in `postgresql+psycopg`. TLS and DNS look-ups are not on offer here.
    const scheme =
      /^([\w+]+):\/\//.exec(written)?.[1]?.replace(/\+srv$|(?<=redis)s$/, "") ?? kind.replace("postgres", "postgresql");
    const path = (URL.canParse(written) && plain(new URL(written).pathname.slice(1))) || name;
    return `${scheme}://${user && `${user}:${password}@`}${HOST}:${port}/${path}`;
  };
  const values = { host: HOST, port: String(port), user, password, name };
  const env = {
    ...((isMain || server.variable !== "DATABASE_URL") && { [server.variable]: address("") }),
    ...(kind === "postgres" && { PGHOST: HOST, PGUSER: user, PGDATABASE: name }),
    ...Object.fromEntries(
      own.flatMap((entry) =>
        entry.part ? [[entry.name, entry.part === "url" ? address(entry.value) : values[entry.part]]] : [],
      ),
    ),
  };
  const names = [name, `${name}_test`, ...urls.flatMap(({ pathname }) => plain(pathname.slice(1)) ?? [])];
  return [{ kind, port, user, password, names: [...new Set(names)] }, env];
}

export function planDatabases(
  kinds: readonly DatabaseKind[],
  variables: Variables,
): { databases: Database[]; env: Record<string, string> } {
  const main = kinds.find((kind) => kind !== "redis");
  const plans = kinds.map((kind) => planDatabase(kind, kind === main, variables));
  return {
    databases: plans.map(([database]) => database),
    env: Object.assign({}, ...plans.map(([, env]) => env).reverse()),
  };
}
