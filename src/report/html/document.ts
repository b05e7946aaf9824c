/** A whole page. Its policy allows its own style and script, by their hashes, and nothing else. */

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Markup, markup, type Part } from "../markup.ts";
import { STYLE } from "./style.ts";

export interface Page {
  readonly html: string;
  /** Its Content-Security-Policy, which the page also states itself. */
  readonly policy: string;
}

/** What a kind of page has besides its body. */
export interface Shell {
  /** The entry in src/browser/. */
  readonly script: "report" | "service";
  readonly style: string;
  /** Whether it may fetch from its own origin. */
  readonly isLive: boolean;
}

const STANDALONE: Shell = { script: "report", style: "", isLive: false };
const scripts = new Map<string, string>();

export function documentOf(title: string, body: Part, shell = STANDALONE): Page {
  const [script, style] = [scriptNamed(shell.script), STYLE + shell.style];
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = [
    "default-src 'none'",
    `style-src ${hash(style)}`,
    `script-src ${hash(script)}`,
    // The empty icon keeps browsers from asking for one.
    "img-src data:",
    "base-uri 'none'",
    ...(shell.isLive ? ["form-action 'self'", "connect-src 'self'"] : ["form-action 'none'"]),
  ].join("; ");
  const html = markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Alibi</title><link rel="icon" href="data:,">
<style>${new Markup(style)}</style></head>
<body>${body}
<script>${new Markup(script)}</script></body></html>
`;
  return { html: html.source, policy };
}

/** The build bundles it. Code that runs from source takes it from there too. */
function scriptNamed(name: string): string {
  const folder = import.meta.url.endsWith(".ts") ? "../../../dist" : ".";
  if (!scripts.has(name))
    scripts.set(name, readFileSync(new URL(`${folder}/browser-${name}.js`, import.meta.url), "utf8"));
  return scripts.get(name)!;
}
