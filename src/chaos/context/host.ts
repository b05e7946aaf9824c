/** What a run has on this machine: its folder, daemons, ports and proxies. A subject sees it as its `Site`. */

import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AlibiError } from "../../../histories/errors.ts";
import { threadEntry } from "../../../workers/entry.ts";
import type { Random } from "../../simulator/random.ts";
import type { Booking } from "../cluster/booking.ts";
import { OwnedDaemon } from "../cluster/daemon.ts";
import { type Helper, type HelperOptions, runProgram, startHelper } from "../cluster/helpers.ts";
import type { Launcher } from "../cluster/launch.ts";
import { findProgram } from "../cluster/programs.ts";
import type { Clock } from "../common/clock.ts";
import { until } from "../common/waits.ts";
import { Tracker, type Tracking } from "../disk/tracker.ts";
import { Network } from "../network/network.ts";
import { needsProxy } from "../plan/fault-types.ts";
import type { Prepared } from "../plan/prepare.ts";
import type { DaemonCommand, ExecOptions, Site } from "../subject/subject.ts";

/** Below the ports that Linux gives to outgoing connections, one of which could take that of a daemon that is down. */
const FIRST_PORT = 10_000;
const LAST_PORT = 32_000;
const MIN_START_MILLIS = 120_000;

export class Host {
  readonly booking: Booking;
  readonly daemons: OwnedDaemon[] = [];
  readonly network: Network;
  /** Only in a run with disk or clock faults. */
  tracker: Tracker | undefined;
  private readonly ports = new Set<number>();
  private readonly onCrash: (daemon: OwnedDaemon, how: string) => void;

  constructor(booking: Booking, random: Random, onCrash: (daemon: OwnedDaemon, how: string) => void) {
    this.booking = booking;
    this.network = new Network(random);
    this.onCrash = onCrash;
  }

  /** For before any daemon is declared. */
  async track(tracking: Tracking, onError: (error: unknown) => void): Promise<Tracker> {
    this.tracker = await Tracker.open(this.booking, tracking, onError);
    return this.tracker;
  }

  site(
    { plan, settings, nodes, faults }: Prepared,
    clock: Clock,
    random: Random,
    signal: AbortSignal,
    fail: Site["fail"] = () => {},
  ): Site {
    const isRouted = needsProxy(faults, plan.faults);
    return {
      settings,
      nodes,
      workload: plan.workload,
      faultTypes: faults.map(({ name }) => name),
      logLevel: plan.subject.logLevel,
      folder: this.booking.files,
      namespace: `alibi_${randomBytes(5).toString("hex")}`,
      clock,
      random,
      signal,
      port: () => this.freePort(),
      program: findProgram,
      exec: (program, args, options) => this.exec(program, args, options),
      helper: (program, args, options) => this.helper(program, args, options),
      fail,
      daemon: (name, command) => this.daemon(name, command, this.tracker?.launcher(name)),
      sync: () => this.tracker?.sync(),
      route: async (route) => {
        // A module has no types to stop it, and a wrong route would show only once it is dialled.
        if (!Number.isInteger(route?.port) || typeof route.to !== "string") {
          throw new AlibiError("usage", "site.route takes {to, port, from?}: a node's name, its port, and who dials");
        }
        return isRouted ? this.network.route(route) : route.port;
      },
      until: (step) => until(clock, Math.max(MIN_START_MILLIS, plan.faults.recovery), step, signal),
    };
  }

  exec(program: string, args: readonly string[], options: ExecOptions = {}): Promise<string> {
    return runProgram(this.booking, program, args, options);
  }

  helper(program: string, args: readonly string[], options: HelperOptions): Promise<Helper> {
    return startHelper(this.booking, program, args, options);
  }

  /** Leaves the daemons running, with a relay in place of the proxies, which end with this process. */
  async keep(): Promise<void> {
    const { forwards } = this.network;
    await this.network.close();
    if (forwards.length > 0) {
      const { filename, execArgv } = threadEntry("src/chaos/cluster/relay");
      const args = [...execArgv, fileURLToPath(filename), JSON.stringify(forwards)];
      await this.daemon("relay", { program: process.execPath, args }).start();
    }
    this.tracker?.close();
    for (const daemon of this.daemons) daemon.disown();
    this.booking.keep();
  }

  async close(): Promise<void> {
    this.tracker?.close();
    await Promise.all([this.network.close(), ...this.daemons.map((daemon) => daemon.kill())]);
    await this.booking.release();
  }

  private daemon(name: string, command: DaemonCommand, launcher?: Launcher): OwnedDaemon {
    const log = join(this.booking.files, `${name}.log`);
    const onCrash = (how: string): void => this.onCrash(daemon, how);
    const daemon: OwnedDaemon = new OwnedDaemon(name, log, command, this.booking, onCrash, launcher);
    this.daemons.push(daemon);
    return daemon;
  }

  private async freePort(): Promise<number> {
    for (;;) {
      const port = randomInt(FIRST_PORT, LAST_PORT);
      if (this.ports.has(port)) continue;
      this.ports.add(port);
      const probe = createServer().listen(port, "127.0.0.1");
      try {
        await once(probe, "listening");
        await once(probe.close(), "close");
        return port;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
      }
    }
  }
}
