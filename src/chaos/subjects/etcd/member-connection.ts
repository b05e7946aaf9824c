/** What every client of one etcd member has: its own sockets to that member's gateway. */

import type { Agent } from "node:http";
import type { Gateway } from "./gateway.ts";

export abstract class MemberConnection<Settings> {
  readonly node: string;
  broken = false;
  protected readonly gateway: Gateway;
  protected readonly agent: Agent;
  /** What the clients of a run share. */
  protected readonly shared: Settings;

  constructor(member: { readonly name: string; readonly gateway: Gateway }, shared: Settings) {
    this.node = member.name;
    this.gateway = member.gateway;
    this.agent = member.gateway.newAgent();
    this.shared = shared;
  }

  close(): void {
    this.agent.destroy();
  }
}
