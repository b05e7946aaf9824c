/** Opens the bars of an anomaly's figure, and leads from it to the timeline. */

import { closest, showCall } from "./dom.ts";
import { showInTimeline } from "./timeline.ts";

/** On a narrow screen a figure scrolls, and starts with the operation at fault in view. */
export function mountProofs(root: ParentNode): void {
  for (const figure of root.querySelectorAll(".proof")) {
    figure.querySelector<HTMLElement>("[data-view]")!.hidden = false;
    const view = figure.querySelector(".scroll")!;
    const bar = figure.querySelector(".at-fault rect") ?? figure.querySelector(".involved rect")!;
    const beyond = bar.getBoundingClientRect().right - view.getBoundingClientRect().right;
    if (view.scrollLeft === 0 && beyond > 0) view.scrollLeft = beyond + view.clientWidth / 8;
  }
}

export function listenToProofs(): void {
  addEventListener("click", (event) => {
    open(closest(event, ".op"));
    const button = closest(event, "[data-view]");
    if (button)
      showInTimeline(button.closest(".report")!.querySelector(".timeline")!, JSON.parse(button.dataset.view!));
  });
  addEventListener("keydown", (event) => {
    const bar = event.key === "Enter" || event.key === " " ? closest(event, ".op") : null;
    if (bar) event.preventDefault();
    open(bar);
  });
}

function open(bar: Element | null): void {
  const figure = bar?.closest(".proof");
  if (!bar || !figure) return;
  figure.querySelector(".chosen")?.classList.remove("chosen");
  bar.classList.add("chosen");
  const [facts, events] = ["title", "desc"].map((tag) => bar.querySelector(tag)!.textContent!);
  showCall(figure.querySelector(".call")!, facts!.split("\n").at(-1)!, events!);
}
