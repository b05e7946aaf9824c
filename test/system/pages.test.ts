/** The pages in a real browser. */

import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { HOSTILE, noWriteOrder, removedKeyReturns, ring, SHORT, staleRead } from "../report/histories.ts";
import { serve, TOKENS } from "../report/service.ts";
import { linesOf, newFolder } from "../server/harness.ts";
import { requireProgram } from "./programs.ts";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

let browser: Browser;
beforeAll(async () => {
  requireProgram("chromium");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: [...QUIET, "--disable-gpu", "--no-first-run"] });
}, 120_000);
afterAll(() => browser?.close(), 60_000);

/** Notes every request, script error and breach of the page's policy. */
async function open(url, settings) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 900 }, ...settings });
  onTestFinished(() => page.close());
  page.setDefaultTimeout(60_000);
  const [requests, problems] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy|attribute/i.test(message.text()) && problems.push(message.text()),
  );
  await page.goto(url);
  return { page, requests, problems };
}

/** `histories` are files by their paths, or events by the names to save them under. */
function check(histories) {
  const cwd = newFolder();
  const files = Array.isArray(histories) ? histories.map((path) => resolve(path)) : Object.keys(histories);
  if (!Array.isArray(histories)) for (const file of files) writeFileSync(join(cwd, file), linesOf(histories[file]));
  spawnSync(process.execPath, [resolve("dist/cli.js"), "check", "--html", "a.html", "--junit", "a.xml", ...files], {
    cwd,
  });
  return { url: pathToFileURL(join(cwd, "a.html")).href, xml: readFileSync(join(cwd, "a.xml"), "utf8") };
}

async function expectUnharmed(page) {
  expect(await page.locator("img, u").count()).toBe(0);
  expect(await page.locator("script").count()).toBe(1);
  expect(await page.evaluate("window.pwned")).toBeUndefined();
}

test("a cycle is drawn inside its picture, and the page asks for nothing", async () => {
  const { url } = check(["histories/samples/postgres-repeatable-read.jsonl.gz"]);
  const { page, requests, problems } = await open(url);
  const cycle = page.locator(".anomaly[open] .cycle").first();
  expect(await cycle.textContent()).toContain("T46 must come before T52");
  const frame = await cycle.boundingBox();
  for (const edge of await cycle.locator(".edge").all()) {
    const { x, y, width, height } = await edge.boundingBox();
    expect(x + width).toBeLessThanOrEqual(frame.x + frame.width);
    expect(y + height).toBeLessThanOrEqual(frame.y + frame.height + 1);
  }
  expect(await page.locator(".chart").count()).toBe(2);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(1100);
  expect([requests, problems]).toEqual([[url], []]);
});

test("a timeline keeps the order of events and its faults as it is zoomed and dragged", async () => {
  const { page, problems } = await open(check({ "stale.jsonl": staleRead() }).url);
  const [write, read] = [page.locator(".op.involved rect").last(), page.locator(".op.at-fault rect")];
  const [before, band] = [await read.boundingBox(), await page.locator(".timeline .fault rect").first().boundingBox()];
  const written = await write.boundingBox();
  expect(written.x + written.width).toBeLessThan(before.x);
  expect(band.x).toBeLessThan(written.x);
  expect(band.x + band.width).toBeGreaterThan(before.x + before.width);

  await page.getByLabel("Zoom in").click();
  const zoomed = await read.boundingBox();
  expect(zoomed.width / before.width).toBeCloseTo(2, 1);
  await page.mouse.move(700, zoomed.y);
  await page.mouse.down();
  await page.mouse.move(600, zoomed.y, { steps: 4 });
  await page.mouse.up();
  expect((await read.boundingBox()).x).toBeCloseTo(zoomed.x - 100, -1);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 1000);
  await expect.poll(async () => (await read.boundingBox()).width, { timeout: 30_000 }).toBeCloseTo(before.width, 0);
  expect(problems).toEqual([]);
});

test("the omap diff reads the same with scripts off", async () => {
  const { url } = check(["histories/samples/rados-removed-keys-return.jsonl"]);
  const { page } = await open(url, { javaScriptEnabled: false });
  expect(await page.locator(".anomaly h3").innerText()).toBe("Removed keys came back");
  expect(await page.locator(".diff .observed").allInnerTexts()).toEqual(['"v3"', '"v7"', '"v11"', '"v18"']);
  expect(await page.locator(".op.at-fault text").textContent()).toBe("omap-get → 20 keys");
});

test("hostile text stays text in the page and in the XML", async () => {
  const name = `${SHORT}.jsonl`;
  const { url, xml } = check({
    [name]: staleRead(HOSTILE),
    "short.jsonl": staleRead(SHORT),
    "cycle.jsonl": ring(3, HOSTILE),
    "short-cycle.jsonl": ring(2, SHORT),
    "refutation.jsonl": noWriteOrder(HOSTILE),
    "omap.jsonl": removedKeyReturns(HOSTILE.toWellFormed()),
    "error.jsonl": [{ type: HOSTILE }],
  });
  const { page, requests, problems } = await open(url);
  const spelt = name.replace("\u0007", "\\u0007");
  expect(await page.locator("#file-1 h1 span").allTextContents()).toEqual(["invalid", spelt]);
  expect(await page.locator("h1 .invalid").count()).toBe(6);
  expect(await page.locator("#file-2 .timeline .fault text").first().textContent()).toContain('kill "><u id=z>&lt;');
  await expectUnharmed(page);
  expect([requests, problems]).toEqual([[url], []]);

  const parsed = await page.evaluate((text) => {
    const all = [...new DOMParser().parseFromString(text, "application/xml").querySelectorAll("*")];
    return { tags: [...new Set(all.map(({ tagName }) => tagName))], name: all[2].getAttribute("name") };
  }, xml);
  expect(parsed).toEqual({ tags: ["testsuites", "testsuite", "testcase", "failure", "error"], name: spelt });
});

test("the policy alone would stop markup that got in from running or loading", async () => {
  const { page } = await open(check({ "stale.jsonl": staleRead() }).url);
  await page.evaluate(() => {
    window.refused = [];
    document.addEventListener("securitypolicyviolation", (event) => window.refused.push(event.effectiveDirective));
    document.body.insertAdjacentHTML("beforeend", '<img src="a.png" onerror="window.pwned=1">');
  });
  await page.waitForFunction(() => window.refused.length >= 2);
  expect(await page.evaluate("[refused.sort(), window.pwned]")).toEqual([["img-src", "script-src-attr"], undefined]);
});

test("the service's pages follow a run from its start to its report, with no reload", async () => {
  const { url, create, stop } = await serve();
  const { page, requests, problems } = await open(url);
  await page.getByText("There are no runs").waitFor();
  const run = await create({ model: "register", name: HOSTILE.toWellFormed(), labels: { "<u>": SHORT } });
  await page.locator("tbody a").waitFor();
  await expectUnharmed(page);
  await page.locator("tbody a").click();
  await page.locator("h1 .pending").waitFor();

  const events = staleRead(HOSTILE);
  await run.add(events.slice(0, -2));
  await page.locator(".chart").first().waitFor();
  await run.add(events.slice(-2));
  await page.locator("h1 .invalid").waitFor();
  await page.locator(".op.at-fault").waitFor();
  expect(await page.locator("#status").innerText()).toContain("<u>=");
  await run.seal();
  await page.locator("#status dd", { hasText: "sealed" }).waitFor();
  await expectUnharmed(page);

  await page.goto(`${url}/runs/00ff`);
  await page.getByText("there is no run").waitFor();
  await page.goto(url);
  await page.locator("tbody .invalid").waitFor();
  await stop();
  await page.getByText("The service does not answer").waitFor();
  expect(requests.filter((request) => !request.startsWith(`${url}/`))).toEqual([]);
  expect(problems).toEqual([]);
});

test("with tokens, a page shows nothing until it is given one that may read", async () => {
  const { url, create } = await serve({ withTokens: true });
  const run = await create({ model: "register", name: "nightly" });
  await run.add(staleRead());
  await run.seal();
  const { page, requests, problems } = await open(url);
  const give = async (token) => {
    await page.locator("input").fill(token);
    await page.getByRole("button", { name: "Show" }).click();
  };
  await give("not-a-token");
  await page.getByText("the token is not known here").waitFor();
  await give(TOKENS.record);
  await page.getByText("needs a token with the right read").waitFor();
  expect(await page.content()).not.toContain("nightly");
  await give(TOKENS.read);
  await page.getByText("nightly").click();
  await page.locator(".op.at-fault").waitFor();
  expect(requests.filter((request) => !request.startsWith(`${url}/`) || request.includes(TOKENS.read))).toEqual([]);
  expect(problems).toEqual([]);
});
