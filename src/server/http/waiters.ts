/** Requests that stay open until something happens. They are bounded in number, and all end when the service drains. */

import type { EventEmitter } from "node:events";
import type { FastifyReply } from "fastify";
import { Refusal } from "../errors.ts";
import { MAX_WAITERS } from "../settings.ts";

export class Waiters {
  private readonly waking = new Set<() => void>();

  get count(): number {
    return this.waking.size;
  }

  requireRoom(): void {
    if (this.count >= MAX_WAITERS) throw new Refusal("busy", `${MAX_WAITERS} requests are waiting already`);
  }

  /** Resolves once `isDone`, which is asked after each change, or when the time is up or the client has gone. */
  until(
    reply: FastifyReply,
    source: EventEmitter<{ change: [] }>,
    isDone: () => boolean,
    millis?: number,
  ): Promise<void> {
    if (isDone() || millis === 0 || reply.raw.destroyed) return Promise.resolve();
    this.requireRoom();
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        source.off("change", ask);
        reply.raw.off("close", end);
        this.waking.delete(ask);
        resolve();
      };
      const ask = (): void => {
        if (isDone()) end();
      };
      const timer = millis === undefined ? undefined : setTimeout(end, millis);
      source.on("change", ask);
      reply.raw.on("close", end);
      this.waking.add(ask);
    });
  }

  /** Asks each again, after a change in the service itself. */
  wake(): void {
    for (const ask of this.waking) ask();
  }
}
