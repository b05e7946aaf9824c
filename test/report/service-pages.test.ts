import { expect, test } from "vitest";
import { HOSTILE, SHORT, staleRead } from "./histories.ts";
import { serve, TOKENS } from "./service.ts";

test("frames are public and empty, and their parts need the right to read", async () => {
  const { url, create } = await serve({ withTokens: true });
  const run = await create({
    model: "register",
    name: `secret${SHORT}`,
    labels: { [SHORT.replace("=", "")]: HOSTILE },
  });
  await run.add(staleRead(HOSTILE));
  await run.seal();
  const get = (path, token, headers) =>
    fetch(url + path, { headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers } });

  for (const path of ["/", `/runs/${run.id}`, `/runs/${encodeURIComponent(SHORT)}`]) {
    const response = await get(path);
    expect(response.status).toBe(200);
    expect(response.headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'$/);
    expect(await response.text()).not.toMatch(/secret|<u id/);
  }
  for (const path of ["/pages/runs", `/pages/runs/${run.id}`, `/pages/runs/${run.id}/report`]) {
    expect((await get(path)).status).toBe(401);
    expect((await get(path, TOKENS.record)).status).toBe(403);
    expect((await get(path, TOKENS.read, { origin: "http://elsewhere.invalid" })).status).toBe(403);
    const response = await get(path, TOKENS.read);
    const html = await response.text();
    expect(html).toContain(path.endsWith("report") ? "Stale read" : "secret");
    expect(html).not.toMatch(/<img|<u id|<\/script/);
    expect((await get(path, TOKENS.read, { "if-none-match": response.headers.get("etag") })).status).toBe(304);
  }
  expect((await get("/pages/runs/00ff/report", TOKENS.read)).status).toBe(404);
});

test("a run's drawing follows it from empty to sealed, and goes when it is deleted", async () => {
  const { url, create, remove } = await serve();
  const run = await create({ model: "register" });
  const get = () => fetch(`${url}/pages/runs/${run.id}/report`);
  const drawn = () => expect.poll(async () => (await get()).text(), { timeout: 60_000, interval: 200 });
  const events = staleRead();
  await drawn().toBe("");
  await run.add(events.slice(0, -2));
  await drawn().toContain("Throughput");
  await run.add(events.slice(-2));
  await drawn().toContain("Stale read");
  expect((await get()).headers.has("alibi-final")).toBe(false);
  await run.seal();
  const watchers = await Promise.all(Array.from({ length: 40 }, get));
  expect(watchers.map(({ headers }) => headers.get("alibi-final"))).toEqual(Array(40).fill("true"));
  await remove(run.id);
  expect((await get()).status).toBe(404);
});
