/** Requests to the service. It uses node:http, whose sockets, unlike those of `fetch`, can leave a process free to end. */

import type * as Http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { brief, toJson } from "../../histories/json.ts";
import { backOff } from "../back-off.ts";

export interface Request {
  /** The default is GET. */
  readonly method?: "POST" | "PUT";
  readonly path: string;
  readonly type?: string;
  readonly body?: string | Uint8Array;
  /** How long the service may be silent. With 0, there is no limit. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** The request does not keep the process alive. */
  readonly background?: boolean;
}

/** The service could not be reached, or asked for the request again later. Any other error is final. */
export class Unavailable extends AlibiError {
  readonly retryAfterMs: number;
  /** The service that went away from a request with no body, the only kind that it works on for long. */
  readonly lostBy: Service | undefined;

  constructor(message: string, retryAfterMs = 0, lostBy?: Service) {
    super("unreachable", message);
    this.retryAfterMs = retryAfterMs;
    this.lostBy = lostBy;
  }
}

const DEFAULT_TIMEOUT_MS = 30_000;
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 1000;
/** A request that is lost sooner than this may be lost every time. */
const MIN_UPTIME_MS = 1000;
/** What a proxy answers for a service that has gone. */
const GATEWAY_STATUSES = [502, 504];

/** How long to wait after this many failures in a row. */
export function pauseAfter(failures: number, error: Unavailable): number {
  return Math.max(error.retryAfterMs, backOff(failures, FIRST_PAUSE_MS, MAX_PAUSE_MS, Math.random()));
}

/**
 * Repeats the step while the service is unavailable, until one outage has lasted for `patienceMs`. An outage has ended
 * once the service holds the request again, as in a long seal. A proxy may hold it too, so the service is hailed first.
 */
export async function patiently<Result>(patienceMs: number, step: () => Promise<Result>): Promise<Result> {
  let deadline: number | undefined;
  let absent: Service | undefined;
  for (let failures = 1; ; failures++) {
    let upSince = Number.POSITIVE_INFINITY;
    try {
      if (absent) {
        await absent.hail();
        upSince = performance.now();
      }
      return await step();
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      const now = performance.now();
      if (deadline === undefined || (error.lostBy && now - upSince >= MIN_UPTIME_MS)) deadline = now + patienceMs;
      if (now >= deadline) throw error;
      absent = error.lostBy ?? absent;
      await sleep(Math.min(deadline - now, pauseAfter(failures, error)));
    }
  }
}

/** Closes the connections once the work has ended. */
export async function usingService<Result>(
  address: string,
  token: string | undefined,
  work: (service: Service) => Promise<Result>,
): Promise<Result> {
  const service = new Service(address, token);
  return work(service).finally(() => service.close());
}

export class Service {
  /** With no credentials, query or final slash. */
  readonly url: string;
  readonly isLoopback: boolean;
  private readonly headers: Http.OutgoingHttpHeaders;
  private transport: Promise<{ request: typeof Http.request; agent: Http.Agent }> | undefined;

  constructor(address: string, token: string | undefined) {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) {
      throw new AlibiError("usage", `the server must be a URL such as http://127.0.0.1:8080, not ${brief(address)}`);
    }
    const secret = token?.trim();
    if (secret && !/^[!-~]+$/.test(secret)) throw new AlibiError("usage", "a token is printable ASCII with no spaces");
    this.url = url.origin + url.pathname.replace(/\/+$/, "");
    this.isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
    this.headers = secret ? { authorization: `Bearer ${secret}` } : {};
  }

  /** Gives the body of a success. */
  async text(request: Request): Promise<string> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.chunks(request)) chunks.push(chunk);
    return Buffer.concat(chunks).toString();
  }

  async json<Reply>(request: Request, parse: (text: string) => unknown = JSON.parse): Promise<Reply> {
    const text = await this.text(request);
    try {
      return parse(text) as Reply;
    } catch {
      throw this.stranger(text);
    }
  }

  /** The error for a success that Alibi would not have answered so. */
  stranger(answer: string): AlibiError {
    return new AlibiError("refused", `${this.url} is not an Alibi service: it answered ${brief(answer)}`);
  }

  /** A body that is cut short throws, so it never passes for a whole one. */
  async *chunks(request: Request): AsyncGenerator<Uint8Array> {
    let lostBy = request.body === undefined ? this : undefined;
    try {
      const response = await this.send(request);
      if (!GATEWAY_STATUSES.includes(response.statusCode!)) lostBy = undefined;
      if (response.statusCode! >= 300) {
        throw this.refusal(response, Buffer.concat(await response.toArray()).toString(), lostBy);
      }
      yield* response;
    } catch (error) {
      if (error instanceof AlibiError) throw error;
      // A name with several addresses fails with an AggregateError, which has a code and no message.
      const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
      throw new Unavailable(`cannot reach ${this.url}: ${cause}`, 0, lostBy);
    }
  }

  /** Rejects unless the service answers, whatever it says. */
  async hail(): Promise<void> {
    await this.text({ path: "/v1/health" }).catch((error: unknown) => {
      if (error instanceof Unavailable) throw error;
    });
  }

  async close(): Promise<void> {
    (await this.transport)?.agent.destroy();
  }

  private async send(options: Request): Promise<Http.IncomingMessage> {
    const { method, path, type, body, signal, background, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    this.transport ??= (this.url.startsWith("https:") ? import("node:https") : import("node:http")).then(
      ({ request, Agent }) => ({ request, agent: new Agent({ keepAlive: true }) }),
    );
    const { request, agent } = await this.transport;
    const headers = { ...this.headers, ...(type && { "content-type": type }) };
    const silence = `cannot reach ${this.url}: no answer within ${timeoutMs} ms`;
    return new Promise((resolve, reject) => {
      const sent = request(this.url + path, { method, headers, agent, signal, timeout: timeoutMs }, resolve);
      sent.on("error", reject).on("timeout", () => sent.destroy(new Unavailable(silence)));
      if (background) sent.on("socket", (socket) => socket.unref());
      sent.end(body);
    });
  }

  private refusal(
    { statusCode: status = 0, headers }: Http.IncomingMessage,
    body: string,
    lostBy?: Service,
  ): AlibiError {
    let detail = brief(body);
    try {
      const { message, line } = JSON.parse(body).error;
      if (typeof message === "string") detail = line ? `${message} (line ${line})` : message;
    } catch {
      // A proxy's page, which is quoted as it is.
    }
    const message = `${this.url} answered ${status}: ${detail}`;
    if (status !== 408 && status !== 429 && status < 500) return new AlibiError("refused", message);
    return new Unavailable(message, 1000 * (Number(headers["retry-after"]) || 0), lostBy);
  }
}

export function jsonRequest(path: string, body: object, method: Request["method"] = "POST"): Request {
  return { method, path, type: "application/json", body: toJson(body) };
}

export function runPath(run: string): string {
  return `/v1/runs/${encodeURIComponent(run)}`;
}
