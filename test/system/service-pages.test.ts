/** An operator's jobs on the service's pages, in a real browser. */

import { beforeAll, describe, expect, test } from "vitest";
import { check } from "../../src/index.ts";
import { HOSTILE, SHORT, staleRead } from "../report/histories.ts";
import { serve, TOKENS } from "../report/service.ts";
import { accountOf, SCENARIO, STALE } from "../server/findings.ts";
import { register } from "../server/harness.ts";
import { byKeyboard, downloaded, expectSound, open, soon, stretchOf } from "./browser.ts";

const SOUND = register("w1@0-1 r1@2-3");
const NASTY = HOSTILE.toWellFormed();

const link = (page, name) => page.getByRole("link", { name, exact: true }).first();
const button = (page, name) => page.getByRole("button", { name, exact: true }).first();
const summary = (page, text) => page.locator("summary", { hasText: text });
const names = (page) => page.locator("tbody th a").allInnerTexts();

async function signIn(page, token) {
  await byKeyboard(page.getByLabel("Token"), token, "{Enter}");
  await page.getByText("Signed in as").waitFor();
}

describe.each([
  ["without tokens, at 1280 pixels", false, 1280],
  ["with tokens, at 390 pixels", true, 390],
])("%s, by keyboard", (_, withTokens, width) => {
  let service: Awaited<ReturnType<typeof serve>>;
  beforeAll(async () => {
    service = await serve({ withTokens });
  }, 120_000);

  async function visit(path, { asOperator = false } = {}) {
    const opened = await open(service.url + path, { width });
    if (asOperator && !withTokens) await byKeyboard(button(opened.page, "Sign in as the operator"), "{Enter}");
    if (asOperator || withTokens) await signIn(opened.page, asOperator ? service.operator : TOKENS.read);
    return opened;
  }

  test("the list of runs filters, searches and pages, and its address keeps the view", async () => {
    await service.finished(
      { name: "Zürich nightly", labels: { suite: "list", [SHORT.replace("=", "")]: NASTY } },
      STALE,
    );
    await Promise.all(Array.from({ length: 52 }, () => service.create({ name: "filler", labels: { suite: "list" } })));
    await service.create({ name: "a-quite-long-hyphenated-name", labels: { zone: "b" } });
    const { page } = await visit("/?verdict=INVALID&utm=x");
    await soon(() => names(page)).toEqual(["Zürich nightly"]);
    expect(await page.title()).toBe("Runs: invalid · Alibi");
    await expectSound(page);

    await byKeyboard(link(page, "suite=list"), "{Enter}");
    await page.waitForURL(/label=suite/);
    await byKeyboard(link(page, "all"), "{Enter}");
    await page.getByText("1 to 50 of 53 runs match").first().waitFor();
    await byKeyboard(link(page, "Older"), "{Enter}");
    await page.getByText("51 to 53 of 53 runs match").first().waitFor();
    await byKeyboard(link(page, "Newer"), "{Enter}");
    await page.getByText("1 to 50 of 53").first().waitFor();
    await byKeyboard(page.getByRole("searchbox"), "ZÜRICH stale", "{Enter}");
    await page.getByText("1 run matches").waitFor();
    expect([...new URL(page.url()).searchParams]).toEqual([
      ["label", "suite=list"],
      ["q", "ZÜRICH stale"],
    ]);
    await page.goBack();
    await page.getByText("1 to 50 of 53").first().waitFor();

    await page.goto(`${service.url}/?label=zone`);
    const name = link(page, "a-quite-long-hyphenated-name");
    await byKeyboard(page.getByRole("searchbox"), "half typed");
    await byKeyboard(name);
    await service.create({ name: "newcomer", labels: { zone: "c" } });
    await link(page, "newcomer").waitFor();
    expect(await page.evaluate("document.activeElement.textContent")).toBe("a-quite-long-hyphenated-name");
    expect(await page.getByRole("searchbox").inputValue()).toBe("half typed");
    expect(await page.evaluate("getComputedStyle(document.activeElement).overflowWrap")).not.toBe("anywhere");
  });

  test("a run's page has its evidence, its charts and its downloads, and goes when the run does", async () => {
    const tripwire = {
      name: "panic",
      signature: "tripwire:s:panic",
      node: "n1",
      text: NASTY,
      timeline: ["0.1 s  n1 logs: oh no"],
    };
    const account = accountOf({ tripwires: [tripwire], faults: { kill: { injected: 2, failed: 0, felt: 1 } } });
    const { id } = await service.finished({ name: NASTY, labels: { subject: "page" } }, staleRead(HOSTILE), account);
    const { page, requests } = await visit(`/runs/${id}`);
    await page.getByText("n1 logs: oh no").waitFor();
    await page.locator(".viewport .at-fault").waitFor();
    expect(await page.title()).toMatch(/onerror.*: invalid · Alibi$/);
    expect(await page.locator(".chart:has(.fault)").count()).toBe(2);
    await byKeyboard(summary(page, "how to run it again"), "{Enter}");
    await page.getByText("alibi run 'my file.yaml'").waitFor();

    const history = await downloaded(page, () => byKeyboard(link(page, "Download the history"), "{Enter}"));
    expect(history).toEqual({ name: `${id}.jsonl`, text: await service.call("GET", `/v1/runs/${id}/history`) });
    const shrunk = await downloaded(page, () => byKeyboard(link(page, "Download the shrunk case"), "{Enter}"));
    const events = shrunk.text.trim().split("\n").map(JSON.parse);
    expect([shrunk.name, events.length, (await check(events)).verdict]).toEqual([`${id}.shrunk.jsonl`, 6, "invalid"]);

    await byKeyboard(page.locator(".op.at-fault"), "{Enter}");
    expect(await page.locator(".proof .call").innerText()).toMatch(/"index":8,.*"type":"invoke".*\n.*"index":9,/);
    await expectSound(page);
    expect(
      requests.filter((url) => !url.replace("blob:", "").startsWith(`${service.url}/`) || url.includes(TOKENS.read)),
    ).toEqual([]);

    await service.remove(id);
    await page.getByText("It may have been deleted").waitFor();
    expect([await page.locator(".badge, .anomaly").count(), await page.title()]).toEqual([0, "Not found · Alibi"]);
  });

  test("the operator splits, merges and rules on a finding, and its brief keeps up", async () => {
    const on = (node) => {
      const diagnosis = {
        signature: "register:nonlinearizable:stale",
        traits: { node },
        count: 1,
        explanation: NASTY,
        ops: [5],
      };
      return service.finished(
        { labels: { subject: "triage" } },
        STALE,
        accountOf({ diagnoses: [{ ...diagnosis, shownAs: [diagnosis.signature] }] }),
      );
    };
    const [{ finding }] = [await on("n1"), await on("n2")];
    const other = (await service.finished({ labels: { subject: "triage" } }, register("w1@0-1 r7@2-3"))).finding;
    const stateOf = async (id) => (await service.call("GET", `/v1/findings/${id}`)).state;
    const { page } = await visit("/findings?q=triage+stale", { asOperator: true });
    await byKeyboard(link(page, "register:nonlinearizable:stale"), "{Enter}");

    await byKeyboard(summary(page, "Split it"), "{Enter}", "{Tab}", "node=n2", "{Tab}", "another node", "{Enter}");
    await page.getByRole("cell", { name: /split off node=n2: another node/ }).waitFor();
    expect((await service.call("GET", `/v1/findings/${finding}`)).occurrences).toBe(1);

    await byKeyboard(summary(page, "Rule on it"), "{Enter}", "{Tab}", "tool-fault", "{Tab}", "half a reas");
    await service.call("POST", `/v1/findings/${finding}/proposals`, { into: other, reason: NASTY });
    await page.getByText("Proposal 1").waitFor();
    await page.keyboard.type("on");
    await page.keyboard.press("Enter");
    await page.getByText(/Ruled tool-fault by .*: half a reason$/).waitFor();
    await page.locator("#brief", { hasText: "It is tool-fault" }).waitFor();
    await expectSound(page);

    await byKeyboard(button(page, "Reject"), "{Enter}");
    await page.getByText("Proposal 1").waitFor({ state: "detached" });
    await byKeyboard(
      summary(page, "Merge it"),
      "{Enter}",
      "{Tab}",
      "register:nonlinearizable:unw",
      "{Tab}",
      "one bug",
      "{Enter}",
    );
    await link(page, other).waitFor();
    expect([await stateOf(finding), await stateOf(other)]).toEqual(["merged", "open"]);
  });

  test("a campaign leads to its gate, and a wrong address to a page", async () => {
    const labels = { campaign: "c0ffee", "campaign-name": "night", subject: "night", scenario: SHORT };
    const account = accountOf({ faults: { kill: { injected: 3, failed: 0, felt: 2 } } });
    const { finding } = await service.finished({ labels }, STALE, account);
    await service.finished({ labels }, SOUND, account);
    const gate = await service.call("POST", "/v1/gates", { pre: SCENARIO, post: SCENARIO, finding });
    await service.finished({ labels: { gate: gate.id, side: "pre" } }, SOUND, account);
    const { page } = await visit("/campaigns");
    await byKeyboard(link(page, "night"), "{Enter}");
    await page.getByText("1 finding, of which 1 waits").waitFor();
    expect(await page.getByRole("row", { name: /^kill/ }).locator("td").allTextContents()).toEqual(["6", "4", "0"]);
    expect(await page.locator(".facts .badge").allTextContents()).toEqual(["1 invalid", "1 valid"]);
    await expectSound(page);

    await byKeyboard(page.locator(`#gate-${gate.id} th a`), "{Enter}");
    await page.getByText("It has not been judged").waitFor();
    await link(page, "Before the change, seed 1").waitFor();
    await service.call("POST", `/v1/gates/${gate.id}/judge`);
    await soon(() => page.title()).toBe("Gate test: inconclusive · Alibi");
    await expectSound(page);
    await page.goto(`${service.url}/gates?outcome=inconclusive`);
    await page.getByText("1 gate matches").waitFor();

    expect((await page.goto(`${service.url}/no/such/<u>`)).status()).toBe(404);
    await byKeyboard(link(page, "Go to the runs"));
    await page.goto(`${service.url}/?verdict=wrong`);
    await page
      .getByRole("alert")
      .getByText(/Verdict: .*"invalid"/)
      .waitFor();
  });
});

test("a session holds for every tab, says whose it is, and ends at signing out", async () => {
  const { url, finished } = await serve({ withTokens: true });
  const { finding } = await finished({ name: "nightly" }, STALE);
  const { page, context } = await open(url);
  for (const [token, complaint] of [
    ["not-a-token", "The token is not known here"],
    [TOKENS.record, "needs a token with the right read"],
  ]) {
    await page.getByLabel("Token").fill(token);
    await page.getByLabel("Token").press("Enter");
    await page.getByText(complaint).waitFor();
  }
  expect(await page.content()).not.toContain("nightly");
  await page.getByLabel("Token").fill("");
  await signIn(page, TOKENS.read);
  await link(page, "nightly").waitFor();

  const tab = await context.newPage();
  await tab.goto(`${url}/findings/${finding}`);
  await tab.getByText("Signed in as the-read (read)").waitFor();
  await tab.getByText("with the operator's token").waitFor();
  const kept = await tab.evaluate("Object.values({ ...localStorage, ...sessionStorage })");
  expect([kept.length, kept[0] === TOKENS.read, await context.cookies()]).toEqual([1, false, []]);

  await button(tab, "Sign out").click();
  for (const each of [tab, page]) await each.getByLabel("Token").waitFor();
  expect(await page.content()).not.toContain("nightly");
  expect((await fetch(`${url}/v1/runs`, { headers: { authorization: `Bearer ${kept[0]}` } })).status).toBe(401);
});

test("a page follows a run from its start to its report, and the operator deletes it", async () => {
  const { url, create, stop, operator } = await serve();
  const { page } = await open(url);
  await page.getByText("There are no runs").waitFor();
  const run = await create({ name: "live" });
  await link(page, "live").click();
  await page.locator("h1 .pending").waitFor();
  const events = staleRead();
  await run.add(events.slice(0, -2));
  await page.locator(".viewport .bar").first().click();
  await page.locator(".timeline .call", { hasText: '"index":0' }).waitFor();
  await run.add(events.slice(-2));
  await page.locator(".op.at-fault").waitFor();
  await page.locator(".viewport .at-fault").waitFor();
  expect(await page.evaluate("document.activeElement.className")).toBe("viewport");
  await run.seal();
  await page.locator("dd", { hasText: "sealed" }).waitFor();

  await button(page, "Sign in as the operator").click();
  await signIn(page, operator);
  await summary(page, "Delete this run").click();
  await button(page, "Delete for good").click();
  await page.getByText("There are no runs").waitFor();
  await stop();
  await page.getByText("The service does not answer").waitFor();
});

test("the timeline moves over a million events, and loads only what it shows", async () => {
  const { url, create } = await serve();
  const run = await create({ name: "long" });
  // Eight clients each write their own key and read it back. Half way, one read is stale.
  const line = (at) => {
    const [round, process, type] = [at >> 4, at & 7, at & 8 ? "ok" : "invoke"];
    const value = round % 2 === 0 ? round : type === "invoke" ? null : round - (at === 500_025 ? 3 : 1);
    return `{"time":${1000 * at},"process":${process},"type":"${type}","f":"${round % 2 ? "read" : "write"}","key":${process},"value":${value}}\n`;
  };
  for (let first = 0; first < 1e6; first += 1e5)
    await run.add(Array.from({ length: 1e5 }, (_, i) => line(first + i)).join(""));
  await run.seal();
  const { page } = await open(`${url}/runs/${run.id}`);
  let bytes = 0;
  page.on("response", (response) => {
    if (response.url().includes("/timeline/")) bytes = Math.max(bytes, Number(response.headers()["content-length"]));
  });
  const [viewport, call] = [page.locator(".viewport"), page.locator(".timeline .call")];
  await viewport.locator(".at-fault").click();
  await call.getByText(/"index":500025,.*"value":31248/).waitFor();

  const [from, to] = await stretchOf(page);
  const { x, y, width } = await viewport.locator(".track").boundingBox();
  await page.mouse.move(x + 0.75 * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + 0.25 * width, y + 20, { steps: 3 });
  await page.mouse.up();
  await soon(async () => (await stretchOf(page))[0]).toBeCloseTo(from + (to - from) / 2, -0.5);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 400);
  await page.keyboard.up("Control");
  await soon(async () => (await stretchOf(page)).reduce((a, b) => b - a)).toBeCloseTo(4 * (to - from), -0.5);

  await button(page, "Whole run").click();
  await soon(() => stretchOf(page)).toEqual([0, 1e6]);
  await viewport.locator(".count.ok").first().waitFor();
  await byKeyboard(page.getByLabel("Go to event"), "12,345", "{Enter}");
  await call.getByText('"index":12345,').waitFor();
  await byKeyboard(page.getByLabel("Key", { exact: true }), "5", "{Enter}");
  await byKeyboard(viewport, "{End}", "+");
  await soon(() => stretchOf(page)).toEqual([999_955, 999_985]);
  await page.keyboard.press("ArrowDown");
  await call.getByText(/"index":9999\d\d,.*"key":5/).waitFor();

  await page.setViewportSize({ width: 390, height: 800 });
  await page.reload();
  await soon(() => stretchOf(page)).toEqual([999_955, 999_985]);
  await soon(() => viewport.locator(".client").allInnerTexts()).toEqual(["process 5"]);
  await expectSound(page);
  expect(bytes).toBeLessThan(400_000);
});
