/** etcd's v3 API through its JSON gateway. Bytes are base64, 64-bit numbers are strings, and zero values are left out. */

import http from "node:http";
import https from "node:https";
import { unescape as percentDecoded } from "node:querystring";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { SecureContextOptions } from "node:tls";
import { brief } from "../../../../histories/json.ts";
import { beforeEffect } from "../../../recorder/outcome.ts";

export interface Pair {
  readonly key: string;
  readonly value?: string;
  readonly mod_revision: string;
  readonly version?: string;
}

interface Header {
  readonly member_id: string;
  readonly revision: string;
}

export interface Listing {
  readonly header: Header;
  readonly kvs?: readonly Pair[];
  readonly count?: string;
}

export interface WatchEvent {
  readonly type?: "DELETE";
  readonly kv: Pair;
  readonly prev_kv?: Pair;
}

export interface Status {
  readonly header: Header;
  readonly leader?: string;
  readonly raftTerm: string;
  /** Alarms, and the lack of a leader. */
  readonly errors?: readonly string[];
}

export interface Txn {
  readonly header: Header;
  readonly succeeded?: boolean;
  readonly responses?: readonly {
    readonly response_range?: Listing;
    readonly response_delete_range?: { readonly deleted?: string };
  }[];
}

interface Replies {
  "auth/authenticate": { readonly token: string };
  "kv/range": Listing;
  "kv/compaction": unknown;
  "lease/grant": { readonly header: Header };
  "lease/revoke": { readonly header: Header };
  "kv/txn": Txn;
  "kv/put": unknown;
  "kv/deleterange": unknown;
  "maintenance/status": Status;
  "maintenance/transfer-leadership": unknown;
}

export const encode = (plain: string): string => Buffer.from(plain).toString("base64");
export const decode = (encoded = ""): string => Buffer.from(encoded, "base64").toString();

/** etcd's other errors may come from a proposal that still commits. */
export function isUnproposed({ code, message }: NodeJS.ErrnoException): boolean {
  return code === "ECONNREFUSED" || message === "etcdserver: too many requests";
}

/** The contents of PEM files. */
export type Tls = Pick<SecureContextOptions, "ca" | "cert" | "key">;

/** etcd gives these in place of running a request. A token expires, and a member forgets its tokens as it restarts. */
const STALE_TOKEN = /invalid auth token|revision of auth store is old/;
const NO_AUTH = "etcdserver: authentication is not enabled";
const LOGIN_MILLIS = 10_000;

/** One member's gateway. An address with a user logs in, and one with https uses TLS. */
export class Gateway {
  private readonly origin: string;
  private readonly user: { readonly name: string; readonly password: string } | undefined;
  private readonly transport: typeof http | typeof https;
  private readonly tls: Tls;
  /** Shared, since a login takes the member a tenth of a second. */
  private token: Promise<string | undefined> | undefined;

  constructor(address: string, tls: Tls = {}) {
    const { origin, protocol, username, password } = new URL(address);
    this.origin = origin;
    this.user = username ? { name: percentDecoded(username), password: percentDecoded(password) } : undefined;
    this.transport = protocol === "https:" ? https : http;
    this.tls = tls;
  }

  newAgent(): http.Agent {
    return new this.transport.Agent({ keepAlive: true });
  }

  /** etcd runs the request once at most. Without an agent, it has a connection of its own. */
  async post<Method extends keyof Replies>(
    method: Method,
    body: object,
    signal: AbortSignal,
    agent: http.Agent | false = false,
  ): Promise<Replies[Method]> {
    if (!this.user) return this.send(method, body, { signal, agent });
    const sendWith = async (token: Promise<string | undefined>): Promise<Replies[Method]> => {
      const authorization = await beforeEffect(() => token);
      return this.send(method, body, { signal, agent, headers: authorization ? { authorization } : {} });
    };
    const token = this.login();
    return sendWith(token).catch((error: Error) => {
      if (!STALE_TOKEN.test(error.message)) throw error;
      if (this.token === token) this.token = undefined;
      return sendWith(this.login());
    });
  }

  /** The events that a watch is sent within that time. It does not log in. */
  async watch(request: object, millis: number, signal: AbortSignal): Promise<WatchEvent[]> {
    const response = await this.request("watch", { create_request: request }, { signal, agent: false });
    const lines = createInterface({ input: response, signal: AbortSignal.timeout(millis) });
    const events: WatchEvent[] = [];
    try {
      for await (const line of lines) {
        const { result } = JSON.parse(line);
        if (!result) throw new Error(brief(line, 200));
        events.push(...(result.events ?? []));
      }
      return events;
    } finally {
      response.destroy();
    }
  }

  private login(): Promise<string | undefined> {
    this.token ??= this.send("auth/authenticate", this.user!, {
      signal: AbortSignal.timeout(LOGIN_MILLIS),
      agent: false,
    }).then(
      ({ token }) => token,
      (error: Error) => {
        if (error.message === NO_AUTH) return undefined;
        this.token = undefined;
        throw error;
      },
    );
    return this.token;
  }

  private async send<Method extends keyof Replies>(
    method: Method,
    body: object,
    options: http.RequestOptions,
  ): Promise<Replies[Method]> {
    const response = await this.request(method, body, options);
    const reply = await text(response);
    if (response.statusCode === 200) return JSON.parse(reply);
    const isJson = response.headers["content-type"] === "application/json";
    throw new Error(isJson ? JSON.parse(reply).message : `HTTP ${response.statusCode}: ${brief(reply, 200)}`);
  }

  private request(method: string, body: object, options: http.RequestOptions): Promise<http.IncomingMessage> {
    return new Promise((resolve, reject) => {
      this.transport
        .request(`${this.origin}/v3/${method}`, { ...this.tls, ...options, method: "POST" }, resolve)
        .on("error", reject)
        .end(JSON.stringify(body));
    });
  }
}
