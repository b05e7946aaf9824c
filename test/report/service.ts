/** A real `alibi serve` on loopback, for the tests of its pages. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { linesOf } from "./histories.ts";

export const TOKENS = { record: "record-0123456789abcdef", read: "read-0123456789abcdef" };

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "alibi-pages-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function serve({ withTokens = false } = {}) {
  const folder = newFolder();
  const grants = Object.entries(TOKENS).map(([right, token]) => ({ name: right, token, rights: [right] }));
  writeFileSync(join(folder, "tokens.json"), JSON.stringify(grants));
  const flags = ["--port", "0", "--data", folder, ...(withTokens ? ["--tokens", join(folder, "tokens.json")] : [])];
  const child = spawn(process.execPath, ["dist/cli.js", "serve", ...flags], { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const stop = async () => void (child.kill() && (await exited));
  onTestFinished(stop);
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  const url = /http:\S+/.exec(String(line))[0];
  const post = async (path, type, body) => {
    const headers = { authorization: `Bearer ${TOKENS.record}`, ...(type && { "content-type": type }) };
    const response = await fetch(url + path, { method: "POST", headers, body });
    const answer = await response.json();
    expect(response.ok, JSON.stringify(answer)).toBe(true);
    return answer;
  };
  const create = async (settings) => {
    const { id } = await post("/v1/runs", "application/json", JSON.stringify(settings));
    return {
      id,
      add: (events, query = "") => post(`/v1/runs/${id}/events?${query}`, "application/x-ndjson", linesOf(events)),
      seal: () => post(`/v1/runs/${id}/seal`),
    };
  };
  return { url, create, stop };
}
