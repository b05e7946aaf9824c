/**
 * Fills the parts of a page from the service, and keeps them up to date. New markup is merged into what is there, so the
 * reader keeps the focus, what was typed, and what was unfolded.
 */

import { Idiomorph } from "idiomorph";
import { messageOf } from "./dom.ts";
import { mountProofs } from "./proofs.ts";
import { Refused, request, sentence } from "./requests.ts";
import { askForToken } from "./session.ts";
import { mountTimelines } from "./timeline.ts";

const MIN_PAUSE_MILLIS = 1000;
/** A page that is costly to make is asked for less often. */
const PAUSE_PER_MILLI = 4;
const MAX_PAUSE_MILLIS = 10_000;

class Part {
  readonly element: HTMLElement;
  /** The service says that it changes only with the main part, if at all. */
  isSettled = false;
  isLoading = false;
  private etag: string | null = null;
  /** Counts the times that it was emptied, so that a late answer does not fill it again. */
  private era = 0;

  constructor(element: HTMLElement) {
    this.element = element;
  }

  /** Whether it changed. */
  async load(): Promise<boolean> {
    const { element, era } = this;
    this.isLoading = true;
    this.isSettled = true;
    if (!element.hasChildNodes()) element.textContent = element.dataset.waiting ?? "";
    try {
      const response = await request(element.dataset.source!, {
        headers: this.etag ? { "if-none-match": this.etag } : {},
      });
      const html = response.ok ? await response.text() : undefined;
      if (era !== this.era) return false;
      this.isSettled &&= response.headers.has("alibi-settled");
      this.etag = response.headers.get("etag");
      if (html !== undefined) merge(element, html);
      return html !== undefined;
    } catch (error) {
      this.isSettled = false;
      throw error;
    } finally {
      this.isLoading = false;
    }
  }

  empty(): void {
    this.element.replaceChildren();
    [this.etag, this.isSettled] = [null, false];
    this.era++;
  }
}

function merge(element: HTMLElement, html: string): void {
  const focused = document.activeElement;
  const choices = [...element.querySelectorAll("select")].map((select) => [select, select.value] as const);
  Idiomorph.morph(element, html, {
    morphStyle: "innerHTML",
    callbacks: {
      beforeNodeMorphed: (old, next) =>
        !(isKept(old) && isKept(next) && old.id === next.id && old.className === next.className),
      beforeAttributeUpdated: (name, { tagName, classList }) =>
        !(name === "open" && tagName === "DETAILS") && !(name === "hidden" && classList.contains("timeline")),
    },
  });
  for (const [select, value] of choices)
    if ([...select.options].some((option) => option.value === value)) select.value = value;
  mountProofs(element);
  mountTimelines(element, request);
  if (focused instanceof HTMLElement && focused.isConnected) focused.focus({ preventScroll: true });
  const title = element.querySelector<HTMLElement>("[data-title]")?.dataset.title;
  if (title) document.title = `${title} · Alibi`;
}

/** What the reader or a script has filled in. */
function isKept(node: Node): node is HTMLElement {
  return node instanceof HTMLElement && "keep" in node.dataset;
}

let wake = (): void => {};
let isStale = false;

/** Asks again now, for every part. */
export function refresh(): void {
  isStale = true;
  wake();
}

export async function followParts(): Promise<void> {
  const [who, main, ...others] = [...document.querySelectorAll<HTMLElement>("[data-source]")].map(
    (one) => new Part(one),
  );
  const [notice, title] = [document.querySelector<HTMLElement>("#notice")!, document.title];
  const tell = (text: string): void => {
    if (notice.textContent !== text) notice.textContent = text;
  };
  document.addEventListener("visibilitychange", () => wake());
  for (let isFirst = true; ; isFirst = false) {
    const [began, wasStale] = [performance.now(), isStale];
    isStale = false;
    try {
      if (isFirst || wasStale || !document.hidden) {
        await who!.load();
        if ((await main?.load()) || wasStale) for (const part of others) part.isSettled = false;
        tell("");
        // The main part tells of whatever goes wrong for them all.
        for (const part of others) if (!part.isSettled && !part.isLoading) void part.load().catch(() => {});
      }
    } catch (error) {
      const status = error instanceof Refused ? error.status : 0;
      const isShut = status === 401 || status === 403;
      const isGone = status === 400 || status === 404;
      if (isShut || isGone) for (const part of [main, ...others]) part?.empty();
      if (isShut) askForToken();
      if (isShut || isGone) document.title = isShut ? title : "Not found · Alibi";
      const more =
        status === 404
          ? " It may have been deleted."
          : isShut || isGone
            ? ""
            : " This may be out of date. Trying again.";
      tell(status === 401 ? "" : sentence(messageOf(error)) + more);
    }
    const pause = Math.min(MAX_PAUSE_MILLIS, Math.max(MIN_PAUSE_MILLIS, PAUSE_PER_MILLI * (performance.now() - began)));
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, isStale ? 0 : pause);
    });
  }
}
