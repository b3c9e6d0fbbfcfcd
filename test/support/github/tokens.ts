import { createPublicKey, generateKeyPairSync, randomBytes, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { APP, Refusal, WORKFLOW_LOGIN, type World } from "./world.ts";

export interface Token {
  token: string;
  /** Whose name it writes under. */
  login: string;
  expiresAt: number;
  permissions: Record<string, string>;
  /** Names, when it was narrowed. */
  repositories?: string[];
}

export function allows(permissions: Record<string, string>, needed: string): boolean {
  const [name, level] = needed.split(":");
  return permissions[name] === "write" || permissions[name] === level;
}

/** A key takes longer to make than most tests take to run, so Jest's set-up makes one for all of them. */
function appKey(): string {
  if (process.env.TEST_APP_KEY_FILE) return readFileSync(process.env.TEST_APP_KEY_FILE, "utf8");
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return privateKey.export({ type: "pkcs1", format: "pem" }).toString();
}

/** The App's key, and the installation tokens that were made with it. */
export class Tokens {
  readonly issued: Token[] = [];
  readonly privateKey = appKey();
  readonly #publicKey = createPublicKey(this.privateKey);
  readonly #world: World;
  readonly #lifetimeMs: number;

  constructor(world: World, lifetimeMs = 3_600_000) {
    this.#world = world;
    this.#lifetimeMs = lifetimeMs;
  }

  checkJwt(jwt = ""): void {
    const [header, claims, signature = ""] = jwt.split(".");
    if (!verify("sha256", Buffer.from(`${header}.${claims}`), this.#publicKey, Buffer.from(signature, "base64url"))) {
      throw new Refusal(401, "A JSON web token could not be decoded");
    }
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const seconds = Date.now() / 1000;
    if (String(iss) !== String(APP.id)) throw new Refusal(404, "Integration not found");
    if (!(iat <= seconds)) throw new Refusal(401, "'Issued at' claim ('iat') must be in the past");
    if (!(exp > seconds && exp <= seconds + 600))
      throw new Refusal(401, "'Expiration time' claim ('exp') is not valid");
  }

  issue({ permissions = this.#world.permissions, repositories }: Partial<Token>): Token {
    if (!Object.entries(permissions).every(([name, level]) => allows(this.#world.permissions, `${name}:${level}`))) {
      throw new Refusal(422, "The permissions requested are not granted to this installation.");
    }
    if (repositories?.some((name) => !this.#world.repositories.some((repo) => repo.name === name))) {
      throw new Refusal(422, "There is at least one repository that does not exist or is not accessible.");
    }
    const token = `ghs_${APP.id}_${[12, 48, 32].map((size) => randomBytes(size).toString("base64url")).join(".")}x`;
    const expiresAt = Date.now() + this.#lifetimeMs;
    this.issued.push({
      token,
      login: APP.login,
      expiresAt,
      permissions: { metadata: "read", ...permissions },
      repositories,
    });
    return this.issued.at(-1);
  }

  /** A job's own token. It reaches one repository, and can have neither `workflows` nor an organisation's permissions. */
  issueToJob(repository: string, permissions: Record<string, string>): Token {
    const granted = Object.entries(permissions).map(([name, level]) => [name.replace("-", "_"), level]);
    if (granted.some(([name]) => ["workflows", "members"].includes(name)))
      throw new Error("No job has that permission");
    const token = this.issue({ repositories: [repository] });
    return Object.assign(token, {
      login: WORKFLOW_LOGIN,
      permissions: { metadata: "read", ...Object.fromEntries(granted) },
    });
  }

  check(secret: string | undefined): Token {
    const token = this.issued.findLast((candidate) => candidate.token === secret);
    if (!token || token.expiresAt <= Date.now() || !this.#world.installed) throw new Refusal(401, "Bad credentials");
    return token;
  }

  expire(): void {
    for (const token of this.issued) token.expiresAt = 0;
  }
}
