/** A whole page. Its policy allows its own style and script, by their hashes, and nothing else. */

import { createHash } from "node:crypto";
import { Markup, markup, type Part } from "../markup.ts";
import { STYLE } from "./style.ts";

/** Zooms and drags the timelines. Everything else works without a script. */
const SCRIPT = `
function zoom(view, factor, x) {
  const picture = view.firstElementChild;
  const share = (view.scrollLeft + x) / view.scrollWidth;
  picture.style.width = Math.min(6400, Math.max(100, parseFloat(picture.style.width || 100) * factor)) + "%";
  view.scrollLeft = share * view.scrollWidth - x;
}
addEventListener("click", ({ target }) => {
  const view = target.dataset.zoom && target.closest(".timeline").querySelector(".scroll");
  if (view) zoom(view, Number(target.dataset.zoom), view.clientWidth / 2);
});
addEventListener("wheel", (event) => {
  const view = (event.ctrlKey || event.metaKey) && event.target.closest(".scroll");
  if (!view) return;
  event.preventDefault();
  zoom(view, 2 ** (-event.deltaY / 200), event.clientX - view.getBoundingClientRect().left);
}, { passive: false });
addEventListener("mousemove", ({ target, buttons, movementX }) => {
  const view = buttons === 1 && target.closest?.(".scroll > svg")?.parentElement;
  if (view) view.scrollLeft -= movementX;
});
`;

export interface Page {
  readonly html: string;
  /** Its Content-Security-Policy, which the page also states itself. */
  readonly policy: string;
}

/** `liveScript` must be a constant. A page that has one may fetch from its own origin. */
export function documentOf(title: string, body: Part, liveScript?: string): Page {
  const script = SCRIPT + (liveScript ?? "");
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = [
    "default-src 'none'",
    `style-src ${hash(STYLE)}`,
    `script-src ${hash(script)}`,
    // The empty icon keeps browsers from asking for one.
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    ...(liveScript === undefined ? [] : ["connect-src 'self'"]),
  ].join("; ");
  const html = markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Alibi</title><link rel="icon" href="data:,">
<style>${new Markup(STYLE)}</style></head>
<body><main>${body}</main>
<script>${new Markup(script)}</script></body></html>
`;
  return { html: html.source, policy };
}
