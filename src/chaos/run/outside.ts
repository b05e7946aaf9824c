/** Runs the scenario's outside workloads, such as a system's own stress test, beside the clients. A failure is a tripwire. */

import { join } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import type { Plan } from "../../contracts/scenario.ts";
import { type LogFile, lastLines } from "../cluster/logs.ts";
import { passwordVariables } from "../cluster/password.ts";
import { REAL_CLOCK } from "../common/clock.ts";
import { heeding, sleep } from "../common/waits.ts";
import type { Alarms } from "../context/alarms.ts";
import type { RunContext } from "../context/context.ts";

type Outside = Plan["outsideWorkloads"][number];

const PLACE = /(?<!\$)\{(folder|addresses|address(?:@([\w.-]+))?)\}/g;
/** So that one which ends at once does not take the machine. */
const REST_MILLIS = 200;

export function outsideLogs({ outsideWorkloads }: Plan, folder: string): LogFile[] {
  return outsideWorkloads.map(({ name }) => ({ name: `outside-${name}`, path: join(folder, `outside-${name}.log`) }));
}

/** They run for as long as `work` does. One that is still running then is ended, which says nothing of it. */
export async function withOutsideWorkloads(
  context: RunContext,
  alarms: Alarms,
  work: () => Promise<void>,
): Promise<void> {
  const { plan } = context.prepared;
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, alarms.trouble]);
  const logs = outsideLogs(plan, context.host.booking.files);
  const running = plan.outsideWorkloads.map((outside, i) =>
    keepRunning(context, alarms, outside, logs[i]!.path, signal).catch((error) => alarms.fail(error)),
  );
  try {
    await work();
  } finally {
    done.abort();
    await Promise.all(running);
  }
}

async function keepRunning(
  context: RunContext,
  alarms: Alarms,
  outside: Outside,
  log: string,
  signal: AbortSignal,
): Promise<void> {
  const { name, command, env, repeat } = outside;
  const { files } = context.host.booking;
  const addresses = new Map(
    context.cluster.nodes.map(({ name, address }) => [
      name,
      context.prepared.nodes.find((node) => node.name === name)?.address ?? address,
    ]),
  );
  const fill = (word: string): string =>
    word.replace(PLACE, (whole, place: string, node: string | undefined) => {
      const all = node === undefined ? [...addresses.values()] : [addresses.get(node)];
      if (place === "folder") return files;
      if (all[0] === undefined)
        throw new AlibiError("usage", `the outside workload ${name} has ${whole}, and no such node has an address`);
      return place === "addresses" ? all.join() : all[0];
    });
  const [program, ...args] = command.map(fill);
  const variables = {
    ...passwordVariables(files),
    ...Object.fromEntries(Object.entries(env).map(([key, value]) => [key, fill(value)])),
  };
  while (!signal.aborted) {
    const helper = await context.host.helper(program!, args, { log, env: variables });
    const how = await heeding(signal, helper.kill, () => helper.ended);
    if (signal.aborted) return;
    if (!helper.succeeded()) alarms.trip(name, `${name} ${how}. Its log ends: ${lastLines(log)}`);
    if (!repeat) return;
    await sleep(REAL_CLOCK, REST_MILLIS, signal);
  }
}
