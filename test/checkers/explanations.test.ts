/** The operations that an anomaly names are a proof by themselves, and what it says of them is true. */

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { kindOf } from "../../checkers/engine/model.ts";
import { findModel } from "../../checkers/registry.ts";
import { check, simulate } from "../../src/index.ts";
import { Random } from "../../src/simulator/random.ts";
import { story } from "./engine/story.ts";
import { isLinearizable, SPECS } from "./models/linearizable/oracle.ts";
import { firstBadEvent } from "./models/rados/naive.ts";
import { CASES } from "./shrink/cases.ts";

const RUNS = 60 * Number(process.env.ALIBI_SEEDS ?? 1);

const indexed = (events) => events.map((event, index) => ({ ...event, index }));

/** Each operation's events. Those of the recorder and the nemesis are in none. */
function callsOf(events) {
  const open = new Map();
  const calls = [];
  for (const event of events.filter(({ process }) => process !== "recorder" && process !== "nemesis")) {
    if (event.type !== "invoke" && open.has(event.process)) open.get(event.process).push(event);
    else calls.push([event]);
    if (event.type === "invoke") open.set(event.process, calls.at(-1));
    else open.delete(event.process);
  }
  return calls;
}

/** Whether a page highlights it. */
function isNamed(call, anomaly, model) {
  const { captions = [] } = kindOf(findModel(model), anomaly).draw?.(anomaly) ?? {};
  return call.some(({ index }) => anomaly.ops.includes(index) || captions.some(([event]) => event === index));
}

/** By kind of witness: the operations that an explanation speaks of all together, as in "the increments come to 7". */
const SUMMED_UP = {
  "counter-bounds": ([{ f }]) => f === "add",
  "counter-sum": ([{ f }]) => f === "add",
  "missing-element": ([{ f }]) => f === "add" || f === "broadcast",
  "undelivered-element": ([{ f, value }], { element }) => f === "enqueue" && value === element,
  read: ([{ f }]) => f === "init",
  "bank-account": ([{ f }]) => f === "transfer",
  "missing-at-end": ([{ process }], { poll }, events) => process === events[poll].process,
};

function keeping(events, keeps) {
  const gone = new Set(callsOf(events).flatMap((call) => (keeps(call) ? [] : call)));
  return events.filter((event) => !gone.has(event));
}

/** By an exhaustive search that shares no code with the checker, where there is one. */
async function isRefuted(events, options, anomaly) {
  if (options.model === "rados") return firstBadEvent(events, anomaly.key) !== undefined;
  if (anomaly.witness.kind === "linearizability" && SPECS[options.model] && !options.independent) {
    return !isLinearizable(SPECS[options.model], events);
  }
  return (await check(events, options)).verdict === "invalid";
}

function expectTrueMentions(events, anomaly, model) {
  const calls = callsOf(events);
  for (const [, process, from, to] of anomaly.explanation.matchAll(/\(process (\d+), events (\d+) to (\d+)\)/g)) {
    const call = calls.find(([{ index }]) => index === Number(from));
    expect(call.map(({ index, process }) => [index, process])).toEqual([from, to].map((at) => [+at, +process]));
    expect(isNamed(call, anomaly, model), anomaly.explanation).toBe(true);
  }
}

describe.each(Object.keys(CASES))("%s", (name) => {
  test("the named operations are a proof, alone and among any of the others", async () => {
    let proofs = 0;
    for (const [seed, sample] of fc.sample(CASES[name](true), { seed: 3, numRuns: RUNS }).entries()) {
      const [events, options, random] = [indexed(sample.events), sample.options, new Random(seed)];
      for (const anomaly of (await check(events, options)).anomalies) {
        expectTrueMentions(events, anomaly, options.model);
        const { witness } = anomaly;
        const isCited = (call) =>
          isNamed(call, anomaly, options.model) || SUMMED_UP[witness.kind]?.(call, witness, events);
        for (const share of [0, 0.3, 0.7]) {
          const some = keeping(events, (call) => isCited(call) || random.chance(share));
          if (await isRefuted(some, options, anomaly)) continue;
          const lines = [
            JSON.stringify(options),
            anomaly.explanation,
            `ops ${anomaly.ops}`,
            ...some.map((event) => JSON.stringify(event)),
          ];
          expect.fail(lines.join("\n"));
        }
        proofs++;
      }
    }
    expect(proofs).toBeGreaterThan(1);
  });
});

test("where the state could only be one of those listed, a read of any other value is illegal", async () => {
  let claims = 0;
  for (const { events, options } of fc.sample(CASES["cas-register"](true), { seed: 4, numRuns: 2 * RUNS })) {
    const [{ witness } = {}] = (await check(events, options)).anomalies;
    if (!witness?.allStates || witness.at !== witness.stuck || options.independent || events[witness.at].f !== "read")
      continue;
    const answering = (value) => [...events.slice(0, witness.at), { ...events[witness.at], value }];
    // The read begins anew at its very end, so that it sees only the states just before that.
    const late = (value) => {
      const start = events.findLastIndex(
        ({ process }, at) => at < witness.at && process === events[witness.at].process,
      );
      return answering(value).toSpliced(witness.at, 0, events[start]).toSpliced(start, 1);
    };
    const possible = [...new Set([null, ...events.flatMap(({ value }) => value)])].filter((value) =>
      isLinearizable(SPECS["cas-register"], late(value)),
    );
    expect(witness.states.map(({ state }) => state)).toEqual(expect.arrayContaining(possible));
    claims++;
  }
  expect(claims).toBeGreaterThan(5);
});

test("a cas that timed out and could change nothing does not pass for a proof", async () => {
  const text = "cas [1,3] info, write 8, <write 9, cas [8,10], >, write 11 info, cas [11,13] info, read 10";
  const events = indexed(story(text));
  const [anomaly] = (await check(events)).anomalies;
  const named = keeping(events, (call) => isNamed(call, anomaly, "cas-register"));
  expect(isLinearizable(SPECS["cas-register"], named)).toBe(false);
});

describe("in a long run", () => {
  const run = async (options) => {
    const events = [...simulate(options)];
    return { events, anomaly: (await check(events, { model: options.model })).anomalies[0] };
  };

  test("the read that shows a write in flight to have happened is named", async () => {
    const options = { bug: "stale-read", bugRate: 0.3, ops: 400, keys: 1, clients: 5, bugAfter: 250, seed: 2 };
    const { anomaly } = await run({ model: "cas-register", ...options });
    expect(anomaly.ops).toContain(517);
    expect(anomaly.explanation).toContain("read → 1 (process 2, events 507 to 517)");
  });

  test("the cause of a stale read is its whole proof where only one operation wrote the value", async () => {
    const filler = Array.from({ length: 12_000 }, (_, i) => `write ${i + 10}`).join(", ");
    const events = indexed(story(`${filler}, <write 1, read 1, write 2, >, write 3, read 3, read 1`));
    const [anomaly] = (await check(events, { model: "cas-register" })).anomalies;
    const named = keeping(events, (call) => isNamed(call, anomaly, "cas-register"));
    expect(named.filter(({ type }) => type === "ok").map(({ value }) => value)).toEqual([1, 2, 1, 1]);
    expect(anomaly.explanation).not.toContain("no legal order");
    expect(isLinearizable(SPECS["cas-register"], named)).toBe(false);
  });

  test("a cas that rightly failed gets no blame", async () => {
    const options = { bug: "lost-write", ops: 600, keys: 3, clients: 8, bugAfter: 250, timeouts: 0.02, seed: 3 };
    const { events, anomaly } = await run({ model: "cas-register", ...options });
    expect(anomaly.hints).toEqual([]);
    const named = keeping(events, (call) => isNamed(call, anomaly, "cas-register"));
    expect(named.filter(({ type, f }) => type === "ok" && f === "cas").length).toBeGreaterThan(1);
    expect(isLinearizable(SPECS["cas-register"], named)).toBe(false);
  });
});

test.each([
  ["register", "write 1 fail timeout, read 1", true],
  ["register", "write 1 fail conflict, read 1", false],
  ["register", "write 1 fail ECONNREFUSED, read 1", false],
  ["cas-register", "cas [null,1] fail, read 1", false],
  ["cas-register", "cas [null,1] fail ECONNRESET, read 1", true],
  ["mutex", "acquire null fail, release null", false],
  ["mutex", "acquire null fail timeout, release null", true],
  ["list-append", 'txn [["append","x",1]] fail deadlock, txn [["r","x",[1]]]', false],
])("%s: whether %s is a reason to doubt the recording", async (model, text, isDoubted) => {
  const [{ hints }] = (await check(story(text), { model })).anomalies;
  expect(hints.map(({ kind }) => kind)).toEqual(isDoubted ? ["fail-was-info"] : []);
});
