/** The scheduler on real processes. Its clock moves only when a test moves it. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Scheduler } from "../../src/server/scheduler.ts";
import { Child } from "../../workers/child.ts";
import { newFolder } from "./harness.ts";

const LONG_RUN = 1e6;
let scheduler: Scheduler;
let children: Child[];

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["performance", "setInterval", "clearInterval"] });
  children = [];
  const start = () => {
    children.push(new Child("test/server/programs/blocker", { epitaph: (ending) => `ended by ${ending}` }));
    return children.at(-1);
  };
  scheduler = new Scheduler(start, 1);
});
afterEach(async () => {
  await scheduler.close();
  vi.useRealTimers();
});

const pass = (millis) => vi.advanceTimersByTime(millis);
const childOf = (pid) => children.find(({ process }) => process.pid === pid);
const easy = () => scheduler.once("work", { id: 0 }, { events: 2 });

function tenant(events = 2) {
  const job = scheduler.open();
  return { job, work: (gate) => job.call("work", { id: job.id, gate }, { events }) };
}

/** A call that blocks until it is let through. */
function blocked(ask = (gate) => scheduler.once("work", { id: 0, gate }, { events: 50_000 })) {
  const gate = join(newFolder(), "gate");
  const result = ask(gate);
  result.catch(() => {});
  const starts = () =>
    (existsSync(`${gate}.starts`) ? readFileSync(`${gate}.starts`, "utf8").match(/\d+/g) : null) ?? [];
  return {
    result,
    starts,
    /** Gives its process. */
    async started(times = 1) {
      while (starts().length < times) await sleep(5);
      return childOf(Number(starts().at(-1)));
    },
    finish() {
      writeFileSync(gate, "");
      return result;
    },
  };
}

/** Takes the long lane and the medium one, and has outlasted the short one. */
async function fillLanes() {
  const calls = [];
  for (let lane = 0; lane < 3; lane++) {
    calls.push(blocked());
    await calls.at(-1).started();
    pass(1100);
  }
  return calls;
}

test("cheap jobs share one process and keep their state in it, and it ends once they have gone", async () => {
  const tenants = Array.from({ length: 40 }, () => tenant());
  for (const calls of [1, 2]) {
    const results = await Promise.all([easy(), ...tenants.map(({ work }) => work())]);
    expect(results.slice(1)).toEqual(Array(40).fill({ pid: children[0].process.pid, calls }));
    pass(60_000);
  }
  for (const { job } of tenants) job.close();
  pass(100);
  expect([children.length, (await children[0].gone).message]).toEqual([1, "ended by SIGKILL"]);
});

test("a process that is slow to start is waited for, since another would be no sooner", async () => {
  const asked = [easy(), easy(), easy()];
  pass(5000);
  await Promise.all(asked);
  expect(children).toHaveLength(1);
});

test("a job leaves a process that another blocks, and the blocker then has it for good", async () => {
  const [hog, neighbour, sleeper] = [tenant(), tenant(), tenant()];
  const [{ pid }] = await Promise.all([hog.work(), neighbour.work(), sleeper.work()]);
  const call = blocked(hog.work);
  await call.started();
  const waiting = neighbour.work();
  pass(300);
  const moved = await waiting;
  expect(moved).toEqual({ pid: children[1].process.pid, calls: 1 });
  pass(5000);
  expect(await call.finish()).toEqual({ pid, calls: 2 });
  expect([await sleeper.work(), await hog.work()]).toEqual([moved, { pid, calls: 3 }]);
  hog.job.close();
  await childOf(pid).gone;
});

test("a long run is never held up or stopped, however many hard calls there are", async () => {
  const long = tenant(LONG_RUN);
  const { pid } = await long.work();
  await fillLanes();
  expect(await long.work()).toEqual({ pid, calls: 2 });
  const call = blocked(long.work);
  await call.started();
  pass(60_000);
  await easy();
  expect(await call.finish()).toEqual({ pid, calls: 3 });
});

test("a job that grows long moves out by itself where its neighbours have more to lose", async () => {
  const [neighbour, long] = [tenant(100_000), tenant(LONG_RUN)];
  const { pid } = await neighbour.work();
  expect((await long.work()).pid).toBe(pid);
  expect([await neighbour.work(), (await long.work()).pid]).toEqual([{ pid, calls: 2 }, children[1].process.pid]);
});

test("only eight long runs for each worker have a process to themselves", async () => {
  const pids = new Set();
  for (let run = 0; run < 11; run++) pids.add((await tenant(LONG_RUN).work()).pid);
  expect(pids.size).toBe(8 + 1);
});

test("a hard call gives its short lane to an easy one, and finishes later in the long lane", async () => {
  const [first, second, third] = await fillLanes();
  const others = [blocked(), blocked(), blocked()];
  // The smallest goes first, though it was asked for last.
  const asked = easy();
  await (await third.started()).gone;
  await others[0].started();
  pass(1100);
  await asked;
  expect(others[2].starts()).toEqual([]);

  await first.finish();
  await second.finish();
  await third.started(2);
  pass(60_000);
  await third.finish();
  expect([first, second, third].map(({ starts }) => starts().length)).toEqual([1, 1, 2]);
});

test("a call of a few seconds gets through too", async () => {
  const [first, second] = await fillLanes();
  const medium = blocked();
  await medium.started();
  pass(8000);
  await (await second.started()).gone;
  await easy();
  await medium.finish();
  expect([first.starts().length, medium.starts().length]).toEqual([1, 1]);
});

test("work that nobody wants is dropped if it waits, and ended if it runs", async () => {
  const unwanted = new AbortController();
  const ask = (gate) => scheduler.once("work", { id: 0, gate }, { events: 2, signal: unwanted.signal });
  const [running, waiting] = [blocked(ask), blocked(ask)];
  const child = await running.started();
  unwanted.abort();
  for (const { result } of [running, waiting]) await expect(result).rejects.toThrow("no longer wanted");
  pass(300);
  await child.gone;
  expect([scheduler.load, waiting.starts()]).toEqual([{ running: 0, waiting: 0, processes: 0 }, []]);
});

test("a call past its time limit fails", async () => {
  const call = blocked((gate) => scheduler.once("work", { id: 0, gate }, { events: 2, maxMillis: 20_000 }));
  await call.started();
  pass(20_100);
  await expect(call.result).rejects.toThrow("over 20000 ms");
});

test("a call is blamed for a crash only once it has had one alone, and its neighbours start again", async () => {
  const neighbour = tenant();
  await neighbour.work();
  await expect(scheduler.once("crash", undefined, { events: 2 })).rejects.toThrow("ended by SIGKILL");
  expect(await neighbour.work()).toEqual({ pid: children[2].process.pid, calls: 1 });
});
