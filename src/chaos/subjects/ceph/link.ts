/**
 * The run's end of the process that holds librados.
 *
 * The library aborts on a failed assertion, and its commands block a thread each. In a process of its own, neither can
 * cost the run its evidence, hold up its file I/O or keep it from exiting.
 */

import { appendFileSync, closeSync, openSync } from "node:fs";
import type { RadosCall } from "../../../../checkers/models/rados/simulation/workload.ts";
import { Child } from "../../../../workers/child.ts";
import { childEnvironment } from "../../../environment.ts";
import { DefiniteFailure } from "../../../recorder/outcome.ts";
import type { Connection } from "../../subject.ts";
import type { RadosProcessApi } from "./client/rados-process.ts";
import type { Access, Command, Sessions } from "./client/sessions.ts";

export const CLIENT_CRASH = "the librados process ended unasked";

/** An OSD gives these before it changes anything. Every other error, such as ETIMEDOUT or EIO, leaves it open. */
const REFUSALS = ["ENOENT", "EEXIST", "ENODATA", "ECANCELED", "ERANGE", "EOVERFLOW", "EINVAL", "ENOTSUP"];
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

  async client(client: number): Promise<Connection> {
    await this.request("connect", client);
    return {
      perform: async (call, attempt) => {
        const answer = await this.request("perform", { client, call: call as RadosCall });
        if ("error" in answer) {
          const cause = Object.assign(new Error(answer.error), { code: answer.error });
          throw REFUSALS.includes(answer.error) ? new DefiniteFailure(answer.error, { cause }) : cause;
        }
        if (answer.version !== undefined) attempt.note({ version: answer.version });
        return answer.value;
      },
      // Each reply finds its own operation, so a handle is still good after a timeout.
      close() {},
    };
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
      env: { ...childEnvironment(), UV_THREADPOOL_SIZE: String(BLOCKING_THREADS) },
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
