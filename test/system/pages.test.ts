/** The report that stands alone, in a real browser. */

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { HOSTILE, noWriteOrder, removedKeyReturns, ring, SHORT, staleRead } from "../report/histories.ts";
import { linesOf, newFolder } from "../server/harness.ts";
import { byKeyboard, expectSound, open, soon, stretchOf } from "./browser.ts";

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

test("a cycle is drawn inside its picture, and the page asks for nothing", async () => {
  const { url } = check(["histories/samples/postgres-repeatable-read.jsonl.gz"]);
  const { page, requests } = await open(url);
  const cycle = page.locator(".anomaly[open] .cycle").first();
  expect(await cycle.textContent()).toContain("T46 must come before T52");
  const frame = await cycle.boundingBox();
  for (const edge of await cycle.locator(".edge").all()) {
    const { x, y, width, height } = await edge.boundingBox();
    expect(x + width).toBeLessThanOrEqual(frame.x + frame.width);
    expect(y + height).toBeLessThanOrEqual(frame.y + frame.height + 1);
  }
  expect(await page.locator(".chart").count()).toBe(2);
  await expectSound(page);
  expect(requests).toEqual([url]);
});

test("on a phone, a cycle's reasons are read without scrolling sideways", async () => {
  const { page } = await open(check(["histories/samples/postgres-repeatable-read.jsonl.gz"]).url, { width: 390 });
  const reason = page.getByRole("listitem").filter({ hasText: "did not yet see the 3 that T52 wrote" });
  const { x, width } = await reason.boundingBox();
  expect(x + width).toBeLessThanOrEqual(390);
  await expectSound(page);
});

test("an anomaly's figure keeps the order of events and its faults", async () => {
  const { page } = await open(check({ "stale.jsonl": staleRead() }).url);
  const boxOf = (selector) => page.locator(selector).last().boundingBox();
  const [write, read] = [await boxOf(".op.involved rect"), await boxOf(".op.at-fault rect")];
  const band = await page.locator(".proof .fault rect").first().boundingBox();
  expect(write.x + write.width).toBeLessThan(read.x);
  expect(band.x).toBeLessThan(write.x);
  expect(band.x + band.width).toBeGreaterThan(read.x + read.width);
});

test("the timeline holds the calls near an anomaly, and counts for the rest of the run", async () => {
  const { url } = check(["histories/samples/postgres-repeatable-read.jsonl.gz"]);
  const { page, requests } = await open(url, { width: 390 });
  await byKeyboard(page.getByRole("button", { name: "Show in the timeline" }).first(), "{Enter}", "-", "{ArrowDown}");
  await page
    .locator(".timeline .call")
    .getByText(/"type":"invoke"/)
    .waitFor();
  expect(await page.locator(".viewport .involved").count()).toBe(2);
  // All ten clients have their lane in view.
  expect(await page.locator(".viewport").evaluate((view) => view.scrollHeight - view.clientHeight)).toBe(0);
  await page.keyboard.press("End");
  await soon(async () => (await stretchOf(page))[1]).toBe(4042);
  await page.getByText("This file holds only the calls near its anomalies").waitFor();
  await expectSound(page);
  expect(requests).toEqual([url]);
});

test("the omap diff reads the same with scripts off", async () => {
  const { url } = check(["histories/samples/rados-removed-keys-return.jsonl"]);
  const { page } = await open(url, { javaScriptEnabled: false });
  expect(await page.locator(".anomaly h3").innerText()).toBe("Removed keys came back");
  expect(await page.locator(".diff .observed").allInnerTexts()).toEqual(['"v3"', '"v7"', '"v11"', '"v18"']);
  expect(await page.locator(".op.at-fault div").textContent()).toBe("omap-get → 20 keys");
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
  const { page, requests } = await open(url);
  const spelt = name.replace("\u0007", "\\u0007");
  expect(await page.locator("#file-1 h1 span").allTextContents()).toEqual(["invalid", spelt]);
  expect(await page.locator("h1 .invalid").count()).toBe(6);
  expect(await page.locator("#file-2 .proof .fault text").first().textContent()).toContain('kill "><u id=z>&lt;');
  await expectSound(page);
  expect(requests).toEqual([url]);

  const parsed = await page.evaluate((text) => {
    const all = [...new DOMParser().parseFromString(text, "application/xml").querySelectorAll("*")];
    return { tags: [...new Set(all.map(({ tagName }) => tagName))], name: all[2].getAttribute("name") };
  }, xml);
  expect(parsed).toEqual({ tags: ["testsuites", "testsuite", "testcase", "failure", "error"], name: spelt });
});

test("the policy alone would stop markup that got in from running or loading", async () => {
  const { page, problems } = await open(check({ "stale.jsonl": staleRead() }).url);
  await page.evaluate(() => {
    window.refused = [];
    document.addEventListener("securitypolicyviolation", (event) => window.refused.push(event.effectiveDirective));
    document.body.insertAdjacentHTML("beforeend", '<img src="a.png" onerror="window.pwned=1">');
  });
  await page.waitForFunction(() => window.refused.length >= 2);
  expect(await page.evaluate("[refused.sort(), window.pwned]")).toEqual([["img-src", "script-src-attr"], undefined]);
  await soon(() => problems.length).toBe(2);
  problems.length = 0;
});
