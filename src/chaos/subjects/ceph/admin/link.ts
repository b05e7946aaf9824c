/**
 * The run's end of the process that holds librados.
 *
 * The library aborts on a failed assertion, and its commands block a thread each. In a process of its own, neither can
 * cost the run its evidence, hold up its file I/O or keep it from exiting.
 */

import { appendFileSync, closeSync, openSync } from "node:fs";
import { messageOf } from "../../../../../histories/errors.ts";
import { Child } from "../../../../../workers/child.ts";
import { childEnvironment } from "../../../../environment.ts";
import { REAL_CLOCK } from "../../../common/clock.ts";
import { sleep } from "../../../common/waits.ts";
import type { RadosProcessApi } from "../client/rados-process.ts";
import type { Access, Command, Sessions } from "../client/sessions.ts";

export const CLIENT_CRASH = "the librados process ended unasked";

/** What a command meets while there is no quorum, or an earlier change is not yet in force. */
const PASSING = /ETIMEDOUT|EAGAIN|EBUSY/;
const INSIST_MILLIS = 120_000;
const RETRY_MILLIS = 250;
/** For commands and connecting. Operations take none. */
const BLOCKING_THREADS = 64;

export class Link {
  readonly log: string;
  readonly access: Access;
  private child: Child<RadosProcessApi> | undefined;
  private closed = false;

  constructor(access: Access, log: string) {
    this.access = access;
    this.log = log;
  }

  /** After a crash it starts a new process, so that the cluster can still be frozen and its state saved. */
  async request<Name extends keyof Sessions>(
    name: Name,
    ...[argument]: Parameters<Sessions[Name]>
  ): Promise<Awaited<ReturnType<Sessions[Name]>>> {
    if (this.closed) throw new Error("the cluster's clients have stopped");
    if (!this.child?.alive) this.child = this.spawn();
    return (await this.child.call("request", { name, argument })) as Awaited<ReturnType<Sessions[Name]>>;
  }

  /** Sends a command, and parses its answer. */
  async ask<Reply>(words: Command["words"], to?: Command["to"]): Promise<Reply> {
    return JSON.parse(await this.request("command", { to, words }));
  }

  async tell(words: Command["words"], to?: Command["to"]): Promise<void> {
    await this.request("command", { to, words });
  }

  /** For a command to the monitors that may be sent twice. It outlasts an election. */
  async insist(words: Command["words"], signal?: AbortSignal): Promise<void> {
    await this.patiently(() => this.tell(words), signal);
  }

  async patiently<Result>(step: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    for (const deadline = REAL_CLOCK.now() + INSIST_MILLIS; ; await sleep(REAL_CLOCK, RETRY_MILLIS, signal)) {
      signal?.throwIfAborted();
      try {
        return await step();
      } catch (error) {
        if (!PASSING.test(messageOf(error)) || REAL_CLOCK.now() > deadline) throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.child?.kill();
  }

  private spawn(): Child<RadosProcessApi> {
    const output = openSync(this.log, "a", 0o600);
    // It is detached so that Ctrl-C leaves it for the run's last steps. It ends when its channel closes.
    const child = new Child<RadosProcessApi>("src/chaos/subjects/ceph/client/rados-process", {
      args: [JSON.stringify(this.access)],
      serialization: "json",
      detached: true,
      env: {
        ...childEnvironment(),
        ALIBI_LIBRADOS: this.access.librados,
        UV_THREADPOOL_SIZE: String(BLOCKING_THREADS),
      },
      stdio: ["ignore", output, output, "ipc"],
      epitaph: (ending) => {
        const cause = `${CLIENT_CRASH}, with ${ending}`;
        if (!this.closed) appendFileSync(this.log, `${cause}\n`);
        return cause;
      },
    });
    closeSync(output);
    return child;
  }
}
