import type { DatabaseKind, Tool } from "./toolchain.ts";

/** A database server to start, empty, with one account that may do anything. All text in it is safe in a command. */
export interface Database {
  kind: DatabaseKind;
  port: number;
  user: string;
  password: string;
  /** The databases to create on the server. The first is the app's. */
  names: string[];
}

interface DatabaseServer {
  tool: Tool;
  port: number;
  /** The scheme of its addresses, which is also how variables and images name it. */
  scheme: RegExp;
  /** The variable that apps usually read its address from. */
  variable: string;
  hasAccounts: boolean;
  /** Shell text that starts it in the foreground, with its files in the empty folder `$data`. */
  start(database: Database): string;
  /** What it prints once it takes queries. */
  ready: RegExp;
}

/** Debian keeps PostgreSQL's programs off the PATH. */
const DEBIAN_POSTGRES = 'PATH="$PATH:$(ls -d /usr/lib/postgresql/*/bin 2>/dev/null | tail -n 1)"';

export const DATABASES: Readonly<Record<DatabaseKind, DatabaseServer>> = {
  postgres: {
    tool: {
      ...{ name: "postgres", title: "PostgreSQL", aliases: ["postgresql", "pgvector", "postgis"] },
      ...{ probe: `${DEBIAN_POSTGRES}; postgres --version`, packages: ["postgresql"], series: ["17", "16", "18"] },
    },
    port: 5432,
    scheme: /postgres(?:ql)?|pg(?:sql)?/,
    variable: "DATABASE_URL",
    hasAccounts: true,
    start: ({ port, user, names }) => {
      const statements = [
        ...(user === "postgres" ? [] : [`CREATE ROLE "${user}" SUPERUSER LOGIN`]),
        ...names.filter((name) => name !== "postgres").map((name) => `CREATE DATABASE "${name}" OWNER "${user}"`),
      ];
      return `${DEBIAN_POSTGRES}
        initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 "$data" >/dev/null &&
        echo '${statements.join("\n")}' | postgres --single -F -D "$data" postgres >/dev/null &&
        exec postgres -F -D "$data" -h 127.0.0.1 -p ${port} -k ""`;
    },
    ready: /ready to accept connections/,
  },
  mysql: {
    tool: {
      ...{ name: "mysql", title: "MySQL", aliases: ["mariadb"] },
      ...{ probe: "mysqld --version | grep -v MariaDB", packages: ["mysql-server"], series: ["8.0", "8.4"] },
    },
    port: 3306,
    scheme: /mysql2?|mariadb/,
    variable: "DATABASE_URL",
    hasAccounts: true,
    start: ({ port, user, password, names }) => {
      const account = `"${user}"@localhost`;
      const statements = [
        `CREATE USER IF NOT EXISTS ${account}; ALTER USER ${account} IDENTIFIED BY "${password}";`,
        `GRANT ALL ON *.* TO ${account} WITH GRANT OPTION;`,
        ...names.map((name) => `CREATE DATABASE IF NOT EXISTS \`${name}\`;`),
      ];
      // Older clients know only the native password, which is MySQL 8.0's to offer.
      return `cd "$data" && echo '${statements.join("\n")}' >init.sql &&
        set -- --no-defaults --datadir="$data/db" --skip-log-bin --innodb-flush-method=nosync --innodb-doublewrite=0 \
          --performance-schema=0 --loose-mysqlx=0 --loose-default-authentication-plugin=mysql_native_password &&
        mysqld "$@" --initialize-insecure &&
        exec mysqld "$@" --bind-address=127.0.0.1 --port=${port} --socket=mysql.sock --init-file="$data/init.sql"`;
    },
    ready: /mysqld: ready for connections/,
  },
  mongodb: {
    tool: {
      ...{ name: "mongodb", title: "MongoDB", aliases: ["mongo"] },
      ...{ probe: "mongod --version", packages: ["mongodb"], series: ["7", "8", "6"] },
    },
    port: 27017,
    scheme: /mongo(?:db)?/,
    variable: "MONGODB_URI",
    hasAccounts: false,
    start: ({ port }) =>
      `exec mongod --dbpath "$data" --bind_ip 127.0.0.1 --port ${port} --nounixsocket --wiredTigerCacheSizeGB 0.25 --quiet`,
    ready: /waiting for connections/i,
  },
  redis: {
    tool: {
      ...{ name: "redis", title: "Redis", aliases: ["valkey"] },
      ...{ probe: "redis-server --version", packages: ["redis-server"], series: ["7", "8", "6"] },
    },
    port: 6379,
    scheme: /rediss?|valkey/,
    variable: "REDIS_URL",
    hasAccounts: false,
    start: ({ port }) => `exec redis-server --bind 127.0.0.1 --port ${port} --dir "$data" --save ""`,
    ready: /ready to accept connections/i,
  },
};

/** Shell text that starts the database with no data from an earlier start. */
export function databaseCommand(database: Database): string {
  const folder = `data="$TMPDIR/database-${database.kind}"; rm -rf "$data"; mkdir "$data" || exit`;
  return `${folder}\n${DATABASES[database.kind].start(database)}`;
}
