/** Makes elements whose content stays text. */

/** A page's policy refuses the `style` attribute, but not the same through `style`. */
export function box(className: string, text = "", style: Partial<CSSStyleDeclaration> = {}): HTMLDivElement {
  const element = Object.assign(document.createElement("div"), { className, textContent: text });
  Object.assign(element.style, style);
  return element;
}

export function showCall(panel: Element, facts: string, events: string): void {
  panel.replaceChildren(box("note", facts), box("explanation", events));
}

export function closest<Found extends Element = HTMLElement>({ target }: Event, selector: string): Found | null {
  return target instanceof Element ? target.closest<Found>(selector) : null;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
