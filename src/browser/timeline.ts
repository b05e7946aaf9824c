/** Moves and zooms the timeline of a run, and gets each stretch as it comes into view. */

import type { Outline, View } from "../contracts/timeline.ts";
import { box, closest, messageOf, showCall } from "./dom.ts";
import { type Fetcher, heldSource, remoteSource, type Source } from "./sources.ts";
import { barsIn, drawTrack } from "./track.ts";

const MIN_SPAN = 6;
/** The span at which a single call is shown. */
const CLOSE_SPAN = 60;
const DRAG_PIXELS = 4;
const KEYS: Record<string, string> = {
  ArrowLeft: "earlier",
  ArrowRight: "later",
  ArrowUp: "previous",
  ArrowDown: "next",
  Home: "start",
  End: "end",
  "+": "in",
  "=": "in",
  "-": "out",
};

const timelines = new WeakMap<Element, Timeline>();

/** Starts each timeline that is new, and tells the others of their new outlines. Only a live page has a `fetcher`. */
export function mountTimelines(root: ParentNode, fetcher?: Fetcher): void {
  for (const section of root.querySelectorAll<HTMLElement>(".timeline")) {
    if (!timelines.has(section)) timelines.set(section, new Timeline(section, fetcher));
    timelines.get(section)!.update();
  }
}

export function showInTimeline(section: Element, view: View): void {
  timelines.get(section)?.reveal(view);
}

class Timeline {
  private readonly section: HTMLElement;
  private readonly fetcher: Fetcher | undefined;
  private readonly viewport: HTMLElement;
  private outline!: Outline;
  private source!: Source;
  private view!: View;
  private slice: Awaited<ReturnType<Source["slice"]>> | undefined;
  /** The position of the call that is shown whole. */
  private chosen = -1;
  /** Until the reader moves it, it follows a run that grows. */
  private isMoved = false;
  private isLoading = false;
  private frame = 0;

  constructor(section: HTMLElement, fetcher: Fetcher | undefined) {
    this.section = section;
    this.fetcher = fetcher;
    this.viewport = this.part(".viewport");
    this.listenToControls();
    this.listenToPointer();
    new ResizeObserver(() => this.draw()).observe(this.viewport);
  }

  update(): void {
    this.section.hidden = false;
    this.outline = JSON.parse(this.part("script").textContent!);
    const { held, source, view } = this.outline;
    this.source = held ? heldSource(held) : remoteSource(source!, this.fetcher!);
    const asked = this.view || held ? undefined : viewInAddress();
    this.isMoved ||= asked !== undefined;
    this.show(asked ?? (this.isMoved ? this.view : view));
  }

  reveal(view: View): void {
    this.moveTo(view);
    this.section.scrollIntoView();
    this.viewport.focus({ preventScroll: true });
  }

  private part<Found extends HTMLElement = HTMLElement>(selector: string): Found {
    return this.section.querySelector<Found>(selector)!;
  }

  private listenToControls(): void {
    this.section.addEventListener("click", (event) => this.act(closest(event, "[data-move]")?.dataset.move));
    this.viewport.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
      event.preventDefault();
      this.act(KEYS[event.key]);
    });
    const [key, name] = ["key", "event"].map((field) => this.part<HTMLInputElement>(`[name=${field}]`));
    key!.addEventListener("change", () => this.moveTo({ ...this.view, key: key!.value }));
    name!.addEventListener("keydown", ({ key }) => {
      const digits = name!.value.replace(/[\s,]/g, "").replace(/^T/i, "");
      if (key !== "Enter") return;
      if (/^\d{1,15}$/.test(digits)) void this.choose("event", Number(digits));
      else this.part(".call").replaceChildren(box("warning", "Give the number of an event."));
    });
  }

  private listenToPointer(): void {
    const { viewport } = this;
    const shareAt = (element: Element, x: number): number => {
      const { left, width } = element.getBoundingClientRect();
      return (x - left) / width;
    };
    const track = (): Element => viewport.firstElementChild ?? viewport;
    viewport.addEventListener("pointerdown", (down) => {
      const [{ from, to }, at] = [this.view, closest(down, ".bar")?.dataset.at];
      const { right, bottom } = viewport.getBoundingClientRect();
      // The scroll bar and the corner that resizes it are the browser's own.
      if (down.button !== 0 || (down.target === viewport && (down.x > right - 18 || down.y > bottom - 18))) return;
      let isDrag = false;
      follow(viewport, down, (event) => {
        isDrag ||= Math.abs(event.x - down.x) > DRAG_PIXELS;
        const shift = (shareAt(track(), down.x) - shareAt(track(), event.x)) * (to - from);
        if (isDrag) this.moveTo({ ...this.view, from: from + shift, to: to + shift });
        else if (event.type === "pointerup" && at !== undefined) void this.choose("at", Number(at));
      });
    });
    viewport.addEventListener("dblclick", (event) =>
      this.zoom(this.slice?.columns ? 1 / 8 : 1 / 2, shareAt(track(), event.x)),
    );
    const wheel = (event: WheelEvent): void => {
      const isZoom = event.ctrlKey || event.metaKey;
      if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (isZoom) this.zoom(2 ** (event.deltaY / 200), shareAt(track(), event.x));
      else this.pan(event.deltaX / track().clientWidth);
    };
    viewport.addEventListener("wheel", wheel, { passive: false });
    this.section.addEventListener("pointerdown", (down) => {
      const overview = closest(down, ".overview");
      if (overview)
        follow(overview, down, ({ x }) => this.centre(shareAt(overview, x) * this.outline.events, this.span));
    });
  }

  private get span(): number {
    return this.view.to - this.view.from;
  }

  private act(move: string | undefined): void {
    const { events } = this.outline;
    if (move === "earlier" || move === "later") this.pan(move === "later" ? 0.4 : -0.4);
    else if (move === "in" || move === "out") this.zoom(move === "in" ? 1 / 2 : 2, 0.5);
    else if (move === "start" || move === "end") this.centre(move === "end" ? events : 0, this.span);
    else if (move === "all") this.centre(0, events);
    else if (move && this.slice) {
      const bars = barsIn(this.slice, this.view);
      const next =
        move === "next" ? bars.find(({ at }) => at > this.chosen) : bars.findLast(({ at }) => at < this.chosen);
      const bar = bars.some(({ at }) => at === this.chosen) ? next : bars[0];
      if (bar) void this.choose("at", bar.at);
      else this.pan(move === "next" ? 0.4 : -0.4);
    }
  }

  private pan(share: number): void {
    this.centre(this.view.from + (0.5 + share) * this.span, this.span);
  }

  /** What lies at `share` of the width stays there. */
  private zoom(factor: number, share: number): void {
    const span = Math.max(MIN_SPAN, this.span * factor);
    const from = this.view.from + share * (this.span - span);
    this.moveTo({ ...this.view, from, to: from + span });
  }

  private centre(at: number, span: number, key = this.view.key): void {
    this.moveTo({ from: at - span / 2, to: at + span / 2, key });
  }

  private moveTo(view: View): void {
    this.isMoved = true;
    this.show(view);
  }

  private show({ from, to, key }: View): void {
    const span = Math.min(to - from, this.outline.events);
    const first = Math.max(0, Math.min(from, this.outline.events - span));
    if (key !== this.view?.key) this.part<HTMLInputElement>("[name=key]").value = key;
    this.view = { from: first, to: first + span, key };
    this.draw();
    void this.load();
  }

  /** One request at a time, and then one more if the view has moved meanwhile. */
  private async load(): Promise<void> {
    if (this.isLoading) return;
    this.isLoading = true;
    this.viewport.ariaBusy = "true";
    if (!this.slice) this.part(".status").textContent = "Reading the run…";
    try {
      for (let loaded: View | undefined; loaded !== this.view; ) {
        loaded = this.view;
        this.slice = await this.source.slice(loaded);
        this.draw();
      }
      this.part(".status").textContent = this.summary();
      if (this.isMoved && this.fetcher) keepInAddress(this.view);
    } catch (error) {
      this.part(".status").textContent = `This stretch could not be loaded: ${messageOf(error)}. Move to try again.`;
    }
    this.isLoading = false;
    this.viewport.ariaBusy = "false";
  }

  private summary(): string {
    const [{ from, to, key }, slice] = [this.view, this.slice!];
    const count = (number: number): string => Math.round(number).toLocaleString("en-US");
    const calls = barsIn(slice, this.view).length;
    const what = slice.columns
      ? `Green counts the calls that were ok, grey those that failed, and orange the unknown. ${slice.note ?? "Zoom in to see them."}`
      : `${count(calls)} call${calls === 1 ? "" : "s"}${key && ` on the key ${key}`}.`;
    return `From ${count(from)} to ${count(to)} of ${count(this.outline.events)} events. ${what}`;
  }

  private async choose(by: "at" | "event", number: number): Promise<void> {
    const panel = this.part(".call");
    if (by === "at") this.chosen = number;
    try {
      const { at, to, facts, events } = await this.source.call(by, number);
      if (by === "at" && this.chosen !== number) return;
      this.chosen = at;
      showCall(panel, facts, events);
      if (by === "event") this.centre((at + to) / 2, Math.max(Math.min(this.span, CLOSE_SPAN), 1.5 * (to - at)), "");
      this.draw(true);
    } catch (error) {
      panel.replaceChildren(box("warning", messageOf(error)));
    }
  }

  private draw(findsChosen = false): void {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      const { slice, view, viewport, outline } = this;
      const percent = (events: number): string => `${(100 * events) / outline.events}%`;
      Object.assign(this.part(".window").style, {
        left: `min(${percent(view.from)}, 100% - 6px)`,
        width: percent(this.span),
      });
      if (!slice) return;
      const pixels = viewport.firstElementChild?.clientWidth || viewport.clientWidth;
      viewport.replaceChildren(drawTrack(slice, view, outline.roles, this.chosen, pixels));
      const bar = viewport.querySelector<HTMLElement>(findsChosen ? ".chosen" : this.isMoved ? ":not(*)" : ".at-fault");
      const isHidden =
        bar &&
        Math.abs(bar.offsetTop - viewport.scrollTop - viewport.clientHeight / 2 - 15) > viewport.clientHeight / 2 - 45;
      if (isHidden) viewport.scrollTop = bar.offsetTop - viewport.clientHeight / 2;
    });
  }
}

/** Tells of each move of the pointer until it is lifted, and of that too. */
function follow(element: HTMLElement, down: PointerEvent, moved: (event: PointerEvent) => void): void {
  const held = new AbortController();
  element.setPointerCapture(down.pointerId);
  element.addEventListener("pointermove", moved, held);
  element.addEventListener("pointerup", moved, held);
  element.addEventListener("lostpointercapture", () => held.abort(), held);
}

function viewInAddress(): View | undefined {
  const terms = new URLSearchParams(location.hash.slice(1));
  const [from, to] = [Number(terms.get("from") ?? Number.NaN), Number(terms.get("to"))];
  return from >= 0 && to > from ? { from, to, key: terms.get("key") ?? "" } : undefined;
}

function keepInAddress({ from, to, key }: View): void {
  const terms = new URLSearchParams({ from: `${Math.round(from)}`, to: `${Math.round(to)}`, ...(key && { key }) });
  history.replaceState(null, "", `#${terms}`);
}
