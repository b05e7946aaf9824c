/** A real browser, for the tests of pages. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { requireProgram } from "./programs.ts";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
const PATIENCE = { timeout: 60_000, interval: 50 };

let browser: Browser;
beforeAll(async () => {
  requireProgram("chromium");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: [...QUIET, "--disable-gpu", "--no-first-run"] });
}, 120_000);
afterAll(() => browser?.close(), 60_000);

/** Notes every request. A script error or a breach of the page's policy fails the test, unless `problems` is emptied. */
export async function open(url, { width = 1280, ...settings } = {}) {
  const context = await browser.newContext({ viewport: { width, height: 900 }, ...settings });
  context.setDefaultTimeout(PATIENCE.timeout);
  const [requests, problems] = [[], []];
  context.on("request", (request) => requests.push(request.url()));
  context.on("weberror", (error) => problems.push(error.error().message));
  context.on("console", (line) => /Content.Security.Policy|attribute/i.test(line.text()) && problems.push(line.text()));
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return { page, context, requests, problems };
}

export const soon = (get) => expect.poll(get, PATIENCE);

/** Reaches the element with the Tab key alone, and then types. A text in braces is a key, such as `{Enter}`. */
export async function byKeyboard(locator, ...texts) {
  const { keyboard } = locator.page();
  await locator.waitFor();
  const element = await locator.elementHandle();
  const tabsTo = () =>
    element.evaluate((wanted) => {
      const stops = [...document.querySelectorAll("a, button, input, select, summary, [tabindex='0']")];
      const visible = stops.filter((stop) => stop.checkVisibility());
      return visible.indexOf(wanted) - visible.indexOf(document.activeElement);
    });
  for (let left = await tabsTo(), presses = 0; left !== 0; left = await tabsTo()) {
    for (let i = 0; i < Math.abs(left); i++) await keyboard.press(left > 0 ? "Tab" : "Shift+Tab");
    presses += Math.abs(left);
    expect(presses, "presses of Tab").toBeLessThan(400);
  }
  for (const text of texts) await (/^\{.+\}$/.test(text) ? keyboard.press(text.slice(1, -1)) : keyboard.type(text));
}

export async function downloaded(page, start) {
  const [download] = await Promise.all([page.waitForEvent("download"), start()]);
  return { name: download.suggestedFilename(), text: readFileSync(await download.path(), "utf8") };
}

/** No markup got in, and nothing is wider than the window. */
export async function expectSound(page) {
  const found = await page.evaluate(() => ({
    strangers: document.querySelectorAll("img, u").length,
    scripts: document.querySelectorAll("script:not([type='application/json'])").length,
    pwned: window.pwned,
    overflow: document.documentElement.scrollWidth - innerWidth,
  }));
  expect(found).toEqual({ strangers: 0, scripts: 1, pwned: undefined, overflow: 0 });
}

/** The stretch that a timeline shows, once it has loaded. */
export async function stretchOf(page) {
  await page.locator(".viewport[aria-busy=false] .track").waitFor();
  const [, ...numbers] = /From ([\d,]+) to ([\d,]+)/.exec(await page.locator(".timeline .status").innerText());
  return numbers.map((text) => Number(text.replaceAll(",", "")));
}
