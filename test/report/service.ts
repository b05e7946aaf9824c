/** A service whose runs are made with a recorder's token, for the tests of its pages. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { newFolder, serve as startServer } from "../server/harness.ts";

export const TOKENS = Object.fromEntries(
  ["record", "read", "operator"].map((right) => [right, `${right}-0123456789abcdef`]),
);

export async function serve({ withTokens = false } = {}) {
  const tokens = join(newFolder(), "tokens.json");
  const grants = Object.entries(TOKENS).map(([right, token]) => ({ name: `the-${right}`, token, rights: [right] }));
  writeFileSync(tokens, JSON.stringify(grants));
  const { url, send, run, stop, asOperator } = await startServer({ flags: withTokens ? ["--tokens", tokens] : [] });
  const operator = withTokens ? TOKENS.operator : asOperator().authorization.split(" ")[1];
  const call = async (method, path, body, token = operator) => {
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) };
    const answer = await send(method, path, body && JSON.stringify(body), headers);
    expect(answer.status, answer.text).toBeLessThan(300);
    return answer.body || answer.text;
  };
  const create = async (settings) => {
    const { id } = await call("POST", "/v1/runs", { model: "register", ...settings }, TOKENS.record);
    return {
      id,
      add: (events) => run(id).add(events, "", { authorization: `Bearer ${TOKENS.record}` }),
      seal: () => call("POST", `/v1/runs/${id}/seal`),
    };
  };
  /** A sealed run, with its first finding. */
  const finished = async (settings, events, account) => {
    const { id, add, seal } = await create(settings);
    await add(events);
    if (account) await call("PUT", `/v1/runs/${id}/account`, account);
    await seal();
    return { id, finding: (await call("GET", `/v1/runs/${id}`)).findings?.[0].id };
  };
  const remove = (id) => call("DELETE", `/v1/runs/${id}`);
  return { url, operator, call, create, finished, remove, stop: () => stop("SIGTERM") };
}
