/** Who may do what. */

import { createHash, randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { TOKEN_FILE } from "../store/folder.ts";
import { Refusal } from "./errors.ts";
import { keepOperatorToken, passFor } from "./operator-token.ts";

/** No right includes another, but that the operator has them all. */
const RIGHTS = ["record", "read", "agent", "operator"] as const;
export type Right = (typeof RIGHTS)[number];

export const GRANTS = z
  .array(
    z.strictObject({
      name: z.string().min(1),
      token: z.string().regex(/^[\w.~+/=-]{16,}$/, "must be at least 16 letters, digits or . _ ~ + / = -"),
      rights: z.array(z.enum(RIGHTS)).min(1),
    }),
    'must be a list of {"name", "token", "rights"}',
  )
  .min(1)
  .refine((grants) => new Set(grants.map(({ token }) => token)).size === grants.length, "two tokens are the same");

export type Grant = z.infer<typeof GRANTS>[number];
export type Holder = Pick<Grant, "name" | "rights">;

export const ACCESS = z.object({
  name: z.string(),
  rights: z.array(z.enum(RIGHTS)),
  operator: z
    .object({ folder: z.string(), url: z.string(), challenge: z.string() })
    .optional()
    .describe("Without --tokens: where the operator's token is, and what a pass is made for"),
});

export type Access = z.infer<typeof ACCESS>;

/** With no tokens, whoever can connect. The operator has the same name, and so can go on with a claim of theirs. */
const LOCAL_USER: Holder = { name: "local", rights: ["record", "read", "agent"] };
const LOCAL_OPERATOR: Holder = { name: "local", rights: ["operator"] };

const SESSION_MILLIS = 12 * 3_600_000;
const MAX_SESSIONS = 1000;

export class Tokens {
  /** By digest, so that the time a look-up takes tells nothing of a token. */
  private readonly holders: Map<string, Holder>;
  /** Where there are no grants. */
  private readonly own: { readonly folder: string; readonly token: string } | undefined;
  /** A browser keeps one of these in place of a token. None outlasts the service, so what takes its port gains nothing. */
  private readonly sessions = new LRUCache<string, Holder>({ max: MAX_SESSIONS, ttl: SESSION_MILLIS });
  private operator: Access["operator"];

  /** The store in `folder` must be open, so that no other service is using it. */
  constructor(grants: readonly Grant[], folder: string) {
    this.holders = new Map(grants.map(({ token, name, rights }) => [digest(token), { name, rights }]));
    this.own = grants.length === 0 ? { folder, token: keepOperatorToken(folder) } : undefined;
    if (this.own) this.holders.set(digest(this.own.token), LOCAL_OPERATOR);
  }

  /** From now on the operator's pass for this address is taken too. */
  listeningAt(url: string): void {
    if (!this.own) return;
    const challenge = randomBytes(16).toString("hex");
    this.operator = { folder: this.own.folder, url, challenge };
    this.holders.set(digest(passFor(this.own.token, url, challenge)), LOCAL_OPERATOR);
  }

  accessOf(holder: Holder): Access {
    return { ...holder, operator: this.operator };
  }

  /** Who a sender with no token is, if that is allowed. */
  get anyone(): Holder | undefined {
    return this.own && LOCAL_USER;
  }

  /** The header must have a token that may read. */
  openSession(header: string | undefined): string {
    const holder = this.holders.get(digestIn(header));
    if (!holder) throw new Refusal("unauthorized", "the token is not known here");
    this.require(holder, ["read", "agent"]);
    const session = randomBytes(32).toString("hex");
    this.sessions.set(digest(session), holder);
    return session;
  }

  inSession(header: string | undefined): Holder | undefined {
    return this.sessions.get(digestIn(header));
  }

  closeSession(header: string | undefined): void {
    this.sessions.delete(digestIn(header));
  }

  /** The sender of an Authorization header, who must have one of the rights. */
  authorise(header: string | undefined, anyOf: readonly Right[]): Holder {
    const token = digestIn(header);
    const holder = this.holders.get(token) ?? this.sessions.get(token) ?? this.anyone;
    if (!holder) {
      throw new Refusal("unauthorized", token ? "the token is not known here" : "send Authorization: Bearer TOKEN");
    }
    this.require(holder, anyOf);
    return holder;
  }

  require({ rights }: Holder, anyOf: readonly Right[]): void {
    if (rights.some((right) => right === "operator" || anyOf.includes(right))) return;
    const needed = this.own
      ? `the operator's token, from the file ${TOKEN_FILE} in the service's data folder`
      : `a token with the right ${anyOf.join(" or ")}`;
    throw new Refusal("forbidden", `this needs ${needed}`);
  }
}

/** Of the token in an Authorization header, or "" if it has none. */
function digestIn(header = ""): string {
  const token = /^bearer +(\S+)$/i.exec(header)?.[1];
  return token ? digest(token) : "";
}

function digest(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}
