/** Faults in the links between nodes, made by proxies on loopback. They need no privileges. */

import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { brief } from "../../../histories/json.ts";
import type { Random } from "../../simulator/random.ts";
import type { Route } from "./link.ts";
import { type Conditions, type Direction, Link, LOOPBACK } from "./link.ts";

export const NETWORK_FAULTS = ["partition", "one-way-partition", "latency", "lossy"] as const;
export type NetworkFault = (typeof NETWORK_FAULTS)[number];

/** What a lossy link does, as shares of the chunks that cross it. A stall lasts up to `MAX_STALL` latencies. */
const RESET_CHANCE = 0.02;
const STALL_CHANCE = 0.2;
const MAX_STALL = 4;

/** A fault that is in force until it is healed. */
export interface Disturbance {
  /** Whether it has met any traffic so far. */
  touched(): boolean;
  heal(): void;
}

interface Injected {
  readonly fault: NetworkFault;
  readonly node: string;
  readonly latencyMs: number;
  touched: boolean;
}

function covers({ fault, node }: Injected, { sender, receiver }: Direction): boolean {
  return sender === node || (receiver === node && fault !== "one-way-partition");
}

function severs({ fault }: Injected): boolean {
  return fault === "partition" || fault === "one-way-partition";
}

export class Network {
  private readonly random: Random;
  private readonly proxies: { readonly route: Route; readonly listen: number; readonly server: Server }[] = [];
  private readonly links = new Set<Link>();
  private readonly inForce = new Set<Injected>();

  constructor(random: Random) {
    this.random = random;
  }

  /** Each proxy's port, and the port that it leads to. */
  get forwards(): { listen: number; to: number }[] {
    return this.proxies.map(({ route, listen }) => ({ listen, to: route.port }));
  }

  /** Gives the port of a new proxy. */
  async route(route: Route): Promise<number> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (caller) => {
      const link: Link = new Link(caller, route, this.conditions, () => this.links.delete(link));
      this.links.add(link);
    });
    await once(server.listen(0, LOOPBACK), "listening");
    // A failed accept, as when descriptors run out, is one more dropped connection.
    server.on("error", () => {});
    const listen = (server.address() as AddressInfo).port;
    this.proxies.push({ route, listen, server });
    return listen;
  }

  inject(fault: NetworkFault, node: string, latencyMs: number): Disturbance {
    const reaches = ({ to, from }: Route): boolean => to === node || from === node || typeof from === "function";
    if (!this.proxies.some(({ route }) => reaches(route))) throw new Error(`no link of ${brief(node)} is routed`);
    const injected: Injected = { fault, node, latencyMs, touched: false };
    this.inForce.add(injected);
    return {
      touched: () => injected.touched,
      heal: () => {
        this.inForce.delete(injected);
        for (const link of this.links) link.mend();
      },
    };
  }

  async close(): Promise<void> {
    const closing = this.proxies.map(({ server }) => new Promise((resolve) => server.close(resolve)));
    for (const link of this.links) link.reset();
    await Promise.all(closing);
  }

  private readonly conditions: Conditions = {
    isCut: (direction) => [...this.inForce].some((injected) => severs(injected) && covers(injected, direction)),
    drops: (direction) => this.touch(direction, severs).length > 0,
    delay: (direction) => {
      let millis = 0;
      for (const { fault, latencyMs } of this.touch(direction, (injected) => !severs(injected))) {
        if (fault === "latency") millis += latencyMs;
        else if (this.random.chance(RESET_CHANCE)) return "reset";
        else if (this.random.chance(STALL_CHANCE)) millis += latencyMs * this.random.between(1, MAX_STALL);
      }
      return millis;
    },
  };

  private touch(direction: Direction, wanted: (injected: Injected) => boolean): Injected[] {
    const met = [...this.inForce].filter((injected) => wanted(injected) && covers(injected, direction));
    for (const injected of met) injected.touched = true;
    return met;
  }
}
