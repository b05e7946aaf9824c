/** Real processes for a test: the service, programs that record, and a store for them to test. All end with the test. */

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, onTestFinished, vi } from "vitest";

export const CLI = resolve("dist/cli.js");

export const until = <T>(check: () => T) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

type Later = (cleanUp: () => Promise<void> | void) => unknown;

export function temporaryFolder(later: Later = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), "alibi-recorder-"));
  later(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function start(
  [program, ...args]: string[],
  { cwd = process.cwd(), env = {}, later = onTestFinished as Later } = {},
) {
  const child = spawn(program!, args, { cwd, env: { ...process.env, ...env } });
  const exit = once(child, "close").then(([status]) => status);
  const started = {
    child,
    exit,
    stdout: "",
    stderr: "",
    async kill() {
      child.kill("SIGKILL");
      await exit;
    },
    /** Waits for the pattern in the output. */
    async said(pattern: RegExp) {
      await until(() => expect(started.stdout + started.stderr).toMatch(pattern));
      return pattern.exec(started.stdout + started.stderr)!;
    },
  };
  child.stdout.on("data", (chunk) => (started.stdout += chunk));
  child.stderr.on("data", (chunk) => (started.stderr += chunk));
  later(started.kill);
  return started;
}

export const startService = (...flags: string[]) => serviceWith(flags, onTestFinished);

/** A service costs seconds to start, so this gives one that the tests of a file share. */
export function sharedService() {
  const cleanUps: (() => unknown)[] = [];
  let service: ReturnType<typeof serviceWith> | undefined;
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });
  return () => (service ??= serviceWith([], (cleanUp) => cleanUps.push(cleanUp)));
}

async function serviceWith(flags: string[], later: Later) {
  const folder = temporaryFolder(later);
  const serve = (port: string) =>
    start([process.execPath, CLI, "serve", "--port", port, "--data", folder, "--min-free", "0", ...flags], { later });
  const first = serve("0");
  const [, url, port] = await first.said(/listening on (http:\S+:(\d+))\n/);
  const service = {
    url: url!,
    process: first,
    async restart() {
      service.process = serve(port!);
      await service.process.said(/listening on/);
    },
    text: async (path: string, init?: RequestInit) => (await fetch(`${url}/v1${path}`, init)).text(),
    json: async (path: string, init?: RequestInit) => JSON.parse(await service.text(path, init)),
    async create(run: object): Promise<string> {
      const headers = { "content-type": "application/json" };
      return (await service.json("/runs", { method: "POST", headers, body: JSON.stringify(run) })).id;
    },
    status: (run: string) => service.json(`/runs/${run}`),
    seal: (run: string) => service.json(`/runs/${run}/seal`, { method: "POST" }),
    history: (run: string) => service.text(`/runs/${run}/history`),
  };
  return service;
}

/** One register. It loses some answers after it has acted, and is linearizable unless it is told to be `stale`. */
export async function startStore() {
  let cell: unknown = null;
  const store = { url: "", requests: 0, stale: false, onRequest: (_value: unknown) => {} };
  const server = createServer(async (request, response) => {
    const { f, value } = (await json(request).catch(() => ({}))) as { f?: string; value: never };
    if (!f) return;
    const matched = f !== "cas" || value[0] === cell;
    if (matched && f !== "read") cell = f === "cas" ? value[1] : value;
    store.onRequest(value);
    if (++store.requests % 50 === 0) response.destroy();
    else response.end(JSON.stringify({ matched, value: f !== "read" ? undefined : store.stale ? null : cell }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  store.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return Object.assign(store, {
    async served(more: number) {
      const goal = store.requests + more;
      await until(() => expect(store.requests).toBeGreaterThanOrEqual(goal));
    },
  });
}

/** Passes requests on to the service, but for those that it holds for `holdMs` and then drops. */
export async function startProxy(service: string, holdMs: number, drops: (request: IncomingMessage) => boolean) {
  const server = createServer(async (asked, response) => {
    if (drops(asked)) return void sleep(holdMs).then(() => response.destroy());
    const { method, headers } = asked;
    const passed = request(service + asked.url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    asked.pipe(passed.on("error", () => response.destroy()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function linesOf(text: string) {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** What `alibi check --json` prints for the history. */
export function checkedOffline(history: string, ...flags: string[]) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "h.jsonl"), history);
  return spawnSync(process.execPath, [CLI, "check", "--json", ...flags, "h.jsonl"], { cwd, encoding: "utf8" }).stdout;
}
