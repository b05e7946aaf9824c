/** Where a timeline gets its calls: from the page itself, or from the service. */

import type { Outline, Slice, View, WholeCall } from "../contracts/timeline.ts";

export type Fetcher = (path: string) => Promise<Response>;

export interface Source {
  /** It may cover more than the view. */
  slice(view: View): Promise<Slice & { readonly note?: string }>;
  /** By an event's position, or by its name in a report. */
  call(by: "at" | "event", number: number): Promise<WholeCall>;
}

export function heldSource({ whole, stretches, bars }: NonNullable<Outline["held"]>): Source {
  const note = "This file holds only the calls near its anomalies.";
  return {
    async slice(view) {
      const { from, to, key } = view;
      if (!stretches.some((held) => held.from <= from && held.to >= Math.min(to, whole.to)))
        return { ...whole, ...view, note };
      const shown = bars.filter((bar) => bar.at <= to && bar.to >= from && (key === "" || bar.keys.includes(key)));
      return { ...view, faults: whole.faults, bars: shown };
    },
    async call(by, number) {
      const isIt = (bar: (typeof bars)[number]): boolean =>
        by === "at" ? bar.at === number : new RegExp(`^\\{"index":${number},`, "m").test(bar.events);
      const found = bars.find(isIt);
      if (!found) throw new Error(`Event ${number} is not here. ${note}`);
      return found;
    },
  };
}

export function remoteSource({ path, query }: NonNullable<Outline["source"]>, fetcher: Fetcher): Source {
  const get = async (what: string, terms: Record<string, string>) =>
    (await fetcher(`${path}/${what}?${query}&${new URLSearchParams(terms)}`)).json();
  return {
    slice({ from, to, key }) {
      // With some to spare on each side, a drag has calls to show before the next slice comes.
      const spare = (to - from) / 2;
      return get("slice", { from: `${Math.max(0, Math.floor(from - spare))}`, to: `${Math.ceil(to + spare)}`, key });
    },
    call: (by, number) => get("call", { [by]: `${number}` }),
  };
}
