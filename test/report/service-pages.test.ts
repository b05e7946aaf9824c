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
    expect(html).not.toMatch(/<img|<u id|<\/style/);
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
  expect((await get()).headers.has("alibi-settled")).toBe(false);
  await run.seal();
  const watchers = await Promise.all(Array.from({ length: 40 }, get));
  expect(watchers.map(({ headers }) => headers.get("alibi-settled"))).toEqual(Array(40).fill("true"));
  await remove(run.id);
  expect((await get()).status).toBe(404);
});

test("a shrunk case is found by its signature, with or without the variant", async () => {
  const { url, call, finished } = await serve();
  const { id } = await finished({}, staleRead());
  const path = `/v1/runs/${id}/shrunk?signature=register:`;
  expect(await call("GET", `${path}nonlinearizable`)).toBe(await call("GET", `${path}nonlinearizable:stale`));
  expect((await (await fetch(`${url}${path}other`)).json()).error.code).toBe("nothing-to-shrink");
});

test("a brief is laid out, and what it quotes stays text in its block", async () => {
  const { url, finished } = await serve();
  const { finding } = await finished({ name: `a\n\n## forged\n${SHORT}` }, staleRead(HOSTILE));
  const html = await (await fetch(`${url}/pages/findings/${finding}/brief`)).text();
  expect(html).toContain("<h4>What happened</h4>");
  expect(html).toContain("<code>alibi check</code>");
  expect(html).toContain("<div>| ## forged</div>");
  expect(html).not.toMatch(/```|<h4>forged|<img|<u id/);
});

test("a long audit trail folds its earlier changes", async () => {
  const { url, call, finished } = await serve();
  const { finding } = await finished({}, staleRead());
  for (let i = 1; i <= 9; i++) await call("POST", `/v1/findings/${finding}/notes`, { text: `note ${i}` });
  const html = await (await fetch(`${url}/pages/findings/${finding}/trail`)).text();
  expect(html).toMatch(/note 9.*note 2.*<summary>2 earlier changes.*note 1.*filed/s);
});

test("a session needs a real token, opens no further one, and gives no more rights than its token", async () => {
  const { url, finished } = await serve({ withTokens: true });
  const { finding } = await finished({}, staleRead());
  const post = (path, token, body) => {
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) };
    return fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  };
  const { session } = await (await post("/pages/session", TOKENS.read)).json();
  const regrouping = { trait: "node", value: "a", reason: "why" };
  const refused = [
    post("/pages/session", session),
    post("/pages/session", ""),
    post(`/v1/findings/${finding}/regrouping`, session, regrouping),
  ];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([401, 401, 403]);
  // A program that merely accepts HTML still gets its errors as JSON.
  expect((await (await fetch(`${url}/v1/nothing`, { headers: { accept: "text/html" } })).json()).error.code).toBe(
    "not-found",
  );
});

test("runs are found by the words of a search, which are only text, and by their finding", async () => {
  const { call, create, finished } = await serve();
  const { finding } = await finished({ name: "50% [a*b]" }, staleRead());
  await create({ name: "500 ab", labels: { zone: "Łódź" } });
  const found = async (terms) =>
    (await call("GET", `/v1/runs?${new URLSearchParams(terms)}`)).runs.map(({ name }) => name);
  for (const q of ["0%", "[A*", "*b]", " stale  50 "]) expect(await found({ q })).toEqual(["50% [a*b]"]);
  expect(await found({ q: "zone=łÓD" })).toEqual(["500 ab"]);
  expect(await found({ q: "5?0' OR 1" })).toEqual([]);
  expect(await found({ finding })).toEqual(["50% [a*b]"]);
});
