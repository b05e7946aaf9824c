/** Runs `alibi serve` as a real process on loopback, and talks to it. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect } from "vitest";
import { toJson } from "../../histories/json.ts";
import { simulate } from "../../src/simulator/simulate.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const folders = [];
const children = new Set();
afterAll(async () => {
  await Promise.all([...children].map((child) => child.kill("SIGKILL") && once(child, "exit")));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

export function newFolder() {
  folders.push(mkdtempSync(join(tmpdir(), "alibi-test-")));
  return folders.at(-1);
}

export function alibi(args, { cwd, env } = {}) {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 26 };
  return new Promise((resolve) => {
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** `fileBlocks` limits the size of any file that the server writes, in blocks of 512 bytes. */
export async function serve({ folder = newFolder(), flags = [], fileBlocks, port = 0, nodeFlags = [] } = {}) {
  const command = [process.execPath, ...nodeFlags, CLI, "serve", "--port", String(port), "--data", folder, ...flags];
  if (fileBlocks) command.unshift("sh", "-c", `ulimit -f ${fileBlocks}; exec "$@"`, "sh");
  const child = spawn(command[0], command.slice(1), { stdio: ["ignore", "pipe", "pipe"] });
  children.add(child);
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  const exited = once(child, "exit").then(([status]) => {
    children.delete(child);
    return status;
  });
  const [line] = await Promise.race([once(child.stdout, "data"), exited.then(() => [log])]);
  const url = /^listening on (http:\/\/127\.0\.0\.1:\d+)\n$/.exec(String(line))?.[1] ?? expect.fail(String(line));
  const stop = (signal) => {
    child.kill(signal);
    return exited;
  };
  const asOperator = () => ({ authorization: `Bearer ${readFileSync(join(folder, "operator-token"), "utf8").trim()}` });
  const client = clientOf(url);
  const remove = (id) => client.send("DELETE", `/v1/runs/${id}`, undefined, asOperator());
  return { ...client, folder, stop, log: () => log, asOperator, remove };
}

export function clientOf(url) {
  /** `body` may be a function, which writes the request itself. */
  const send = (method, path, body, headers = {}) =>
    new Promise((resolve, reject) => {
      const type = body === undefined ? {} : { "content-type": "application/x-ndjson" };
      const sent = request(url + path, { method, headers: { ...type, ...headers } }, (response) =>
        response.toArray().then((chunks) => {
          const text = Buffer.concat(chunks).toString();
          const isJson = response.headers["content-type"]?.startsWith("application/json");
          resolve({ status: response.statusCode, headers: response.headers, text, body: isJson && JSON.parse(text) });
        }, reject),
      ).on("error", reject);
      if (typeof body === "function") body(sent);
      else sent.end(Array.isArray(body) ? linesOf(body) : body);
    });
  const run = (id) => ({
    id,
    append: (events, query = "", headers = {}) => send("POST", `/v1/runs/${id}/events?${query}`, events, headers),
    /** Appends, and requires that to succeed. */
    async add(events, query, headers) {
      const answer = await this.append(events, query, headers);
      expect(answer.status, answer.text).toBe(200);
      return answer.body;
    },
    status: async (wait = 0) => (await send("GET", `/v1/runs/${id}?wait=${wait}`)).body,
    seal: () => send("POST", `/v1/runs/${id}/seal`),
    history: async () => (await send("GET", `/v1/runs/${id}/history`)).text,
    async events() {
      return (await this.history()).split("\n").filter(Boolean).map(JSON.parse);
    },
    /** Seals it, and requires the report to be the very bytes that `alibi check` prints for the download. */
    async sealAndCompare(flags) {
      const { text, body } = await this.seal();
      const cwd = newFolder();
      writeFileSync(join(cwd, `${id}.jsonl`), await this.history());
      expect(text).toBe((await alibi(["check", "--json", ...flags, `${id}.jsonl`], { cwd })).stdout);
      return body;
    },
  });
  const post = (path, value, headers) =>
    send("POST", path, toJson(value), { "content-type": "application/json", ...headers });
  async function create(model, rest = {}) {
    const answer = await post("/v1/runs", { model, ...rest });
    expect(answer.status, answer.text).toBe(201);
    return run(answer.body.id);
  }
  return { url, send, post, run, create };
}

export function linesOf(events) {
  return events.map((event) => `${toJson(event)}\n`).join("");
}

export function chunksOf(events, size) {
  return Array.from({ length: Math.ceil(events.length / size) }, (_, i) => events.slice(i * size, (i + 1) * size));
}

/** `w1@0-3` writes 1 from time 0 to 3, and `r_@1-2` reads the unwritten register. `2:` in front names the process. */
export function register(text) {
  return text.split(" ").flatMap((word) => {
    const [, process = 0, letter, digits, start, end] = /^(?:(\d+):)?([rw])(\d+|_)@(\d+)-(\d+)?$/.exec(word);
    const [f, value] = [letter === "r" ? "read" : "write", digits === "_" ? null : Number(digits)];
    const event = { process: Number(process), f };
    const invocation = { time: Number(start), ...event, type: "invoke", value: f === "read" ? null : value };
    return end === undefined ? [invocation] : [invocation, { time: Number(end), ...event, type: "ok", value }];
  });
}

/** A small history whose search, given these options, takes many minutes: a thousand clients on each key. */
export function hardHistory(keys = 16) {
  const events = [
    ...simulate({ model: "cas-register", keys: 1, clients: 1000, values: 100, timeouts: 0.05, ops: 2000 }),
  ];
  const on = (key) => events.map(({ index: _, ...event }) => ({ ...event, key, process: `${key}/${event.process}` }));
  return { options: { maxSteps: 1e15 }, lines: linesOf(Array.from({ length: keys }, (_, key) => on(key)).flat()) };
}
