/** Each target makes one case from a `Random`, and throws unless Alibi meets it with a result or a coded error. */

import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { checkHistory, prepareCheck } from "../../checkers/check.ts";
import { certify } from "../../checkers/engine/check.ts";
import { startLiveCheck } from "../../checkers/live.ts";
import { verifyReport } from "../../checkers/verify.ts";
import { AlibiError } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { streamSource } from "../../histories/io/source.ts";
import { toJson } from "../../histories/json.ts";
import { historyOf } from "../../histories/objects.ts";
import { shrink } from "../../src/index.ts";
import { drawFile } from "../../src/report/html/files.ts";
import { reportText } from "../../src/report/text.ts";
import { takeIn } from "../../src/server/work/intake.ts";
import { Pool } from "../../workers/pool.ts";
import { readHistory } from "../../workers/read.ts";
import { CASES } from "../checkers/shrink/cases.ts";
import { eventsOf, read, write } from "../histories/reading.ts";
import { damagedBytes, damagedValue, relabelled } from "./mutations.ts";

const MAX_STEPS = 100_000;
const FAULTS = [
  { process: "nemesis", type: "info", f: "kill", value: ["n1"] },
  { process: "nemesis", type: "info", f: "start", value: { n1: "started" } },
];
const MORE_OPTIONS = [
  { model: undefined, consistencyModels: undefined, anomalies: undefined },
  { maxLatency: "1ms", minAcknowledged: 0.9, maxRecovery: "1ms" },
  { allLevels: true },
  { commitTimeField: "time" },
  { consistencyModels: ["sequential"] },
  { independent: true },
  { initial: 0 },
];

/** The result, or the coded error as data. Any other error is the fault that is looked for. */
async function attempt(work) {
  try {
    return { result: await work() };
  } catch (error) {
    if (!(error instanceof AlibiError) || error.code === "internal") throw error;
    return { error: { code: error.code, line: error.line } };
  }
}

const ARBITRARIES = Object.values(CASES).flatMap((make) => [make(true), make(true), make(false)]);

function caseOf(random) {
  const arbitrary = random.pick(ARBITRARIES);
  const [{ events, options }] = fc.sample(arbitrary, { seed: random.below(2 ** 31), numRuns: 1 });
  const all = JSON.parse(JSON.stringify(events));
  if (random.chance(0.3)) for (const fault of FAULTS) all.splice(random.below(all.length), 0, fault);
  const dressed = all.map((event, index) => ({ ...event, index, time: 1e6 * index, node: `n${index % 2}` }));
  return { events: random.chance(0.5) ? dressed : all, options };
}

const RARE_JSON = String.raw` {"type" : "info", "process":"nemesis", "time":"2026-01-02T03:04:05.6Z",
  "value": [-1.5e-3, 18446744073709551616, "\u00e9\n\"é", {"a": {}}, true, false]}`;
const RARE_EDN = String.raw`; a comment
#jepsen.history.Op{:type :info, :process :nemesis #_ignored :time #inst "2026-01-02T03:04:05Z"
  :value (#{3 :b "a" [1]} \a \newline 1/2 0x1F 7N 1.5M ##Inf #"a\d" #:n{:a nil} a/b "x\ty
z")}`;
const LOG = `2026-01-02 03:04:05,678{GMT}\tINFO\t[jepsen worker 0] jepsen.util: 0\t:invoke\t:cas\t[0 3]
INFO  jepsen.core - Worker 1 starting
INFO  jepsen.util - 1 :invoke :read nil
INFO  jepsen.util - :nemesis\t:info\t:start\t"Cut off {:n1 #{:n2}}"
0\t:info\t:cas\t[0 3]\t:timed-out
INFO  jepsen.util - 1 :ok :read 3
`;
const PLUME = "w(1,0,0,0)\nw(1,5,0,1)\nr(1,5,1,2)\nr(2,0,0,1)\nw(2,7,1,-1)\nw(2,9007199254740993,1,3)\nr(1,0,1,2)\n";

async function sampleOf(random, format, events) {
  if (format === "log" || format === "plume") return Buffer.from({ log: LOG, plume: PLUME }[format]);
  const rare = random.chance(0.5) ? ({ jsonl: RARE_JSON, edn: RARE_EDN }[format] ?? "") : "";
  return Buffer.concat([await write(format, historyOf(events.slice(0, 6))), Buffer.from(rare)]);
}

function readInChunks(random, format, bytes, gzip) {
  const size = random.between(1, 200);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
    bytes.subarray(i * size, (i + 1) * size),
  );
  // It claims a thread and never wants work, so each chunk is scanned on its own, here.
  const pool = Object.assign(new Pool(1), { wantsWork: () => false });
  const settings = { inlineBytes: 1, chunkBytes: random.between(40, 400) };
  return readHistory(streamSource(Readable.from(chunks), gzip), format, pool, settings);
}

const contentOf = (history) => ({ events: eventsOf(history), lines: [...history.line.subarray(0, history.length)] });

const reader = (format) => async (random) => {
  const bytes = damagedBytes(random, await sampleOf(random, format, caseOf(random).events));
  const whole = await attempt(async () => contentOf(await read(format, bytes)));
  const gzip = random.chance(0.1);
  const packed = gzip ? gzipSync(bytes) : bytes;
  const inChunks = await attempt(async () => contentOf(await readInChunks(random, format, packed, gzip)));
  assert.deepEqual(inChunks, whole, `chunks differ from the whole: ${JSON.stringify(bytes.toString("latin1"))}`);
  if (gzip) await attempt(() => readInChunks(random, format, damagedBytes(random, packed), true));
  await attempt(async () => checkHistory(await read(format, bytes), { maxSteps: MAX_STEPS }));
};

async function jsonAgainstParse(random) {
  const clean = random.chance(0.3) ? RARE_JSON : toJson(damagedValue(random, caseOf(random).events.slice(0, 2)));
  const bytes = damagedBytes(random, clean);
  // The second event shows that the first is not merely cut short.
  const input = Buffer.concat([Buffer.from('{"type":"ok","value":['), bytes, Buffer.from(']}\n{"type":"ok"}\n')]);
  const { result, error } = await attempt(async () => eventsOf(await read("jsonl", input)));
  const rounded = (value) => JSON.stringify(JSON.parse(toJson(value)));
  let expected: string | undefined;
  try {
    expected = rounded(JSON.parse(`[${new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes)}]`));
  } catch {}
  const isOneValue = result?.length === 2 && Object.keys(result[0]).length === 2;
  if (error?.code !== "limit") assert.equal(isOneValue ? rounded(result[0].value) : undefined, expected, `${bytes}`);
}

async function requireVerified(history, report) {
  const { verdict, reason } = await verifyReport(history, parseExactJson(toJson(report)));
  assert.notEqual(verdict, "refused", `its own report is refused: ${reason}`);
}

async function oddValues(random) {
  const clean = caseOf(random);
  const events = damagedValue(random, clean.events);
  const options = { ...clean.options, ...(random.chance(0.3) && random.pick(MORE_OPTIONS)) };
  const { result: history } = await attempt(() => historyOf(events));
  if (!history) return;
  await attempt(async () => (await startLiveCheck(options))?.push(history));
  const { result: report } = await attempt(() => checkHistory(history, options));
  if (!report) return;
  reportText("file", report);
  drawFile({ file: "file", report }, history);
  await requireVerified(history, report);
  if (report.verdict === "invalid" && random.chance(0.1)) await attempt(() => shrink(events, options));
}

async function respelt(random) {
  const { events, options } = caseOf(random);
  const spell = (name) => random.pick([name, name.toUpperCase(), `:${name}`, name[0].toUpperCase() + name.slice(1)]);
  const isName = (field, value) =>
    field === "type" || field === "f" || (field === "process" && typeof value === "string");
  const typed = events.map((event) =>
    Object.fromEntries(
      Object.entries(event).map(([field, value]) => [spell(field), isName(field, value) ? spell(value) : value]),
    ),
  );
  const asked = { ...options, model: spell(options.model), consistencyModels: options.consistencyModels?.map(spell) };
  const outcome = (given, settings) =>
    attempt(async () => {
      const { verdict, levels, anomalies, coverage } = await checkHistory(historyOf(given), settings);
      return { verdict, levels, coverage, anomalies: anomalies.map(({ signature, ops }) => [signature, ops]) };
    });
  assert.deepEqual(await outcome(typed, asked), await outcome(events, options));
}

async function otherScalars(random) {
  const { events, options } = caseOf(random);
  // These compute with their values.
  if (["kv", "counter", "pn-counter", "g-counter", "bank", "rados", "log", "etcd"].includes(options.model)) return;
  // So does a scan's predicate.
  if (events.some(({ value }) => toJson(value ?? null).includes('"rp"'))) return;
  const values = relabelled(
    random,
    events.map(({ value = null }) => value),
  );
  const history = historyOf(events.map((event, at) => ({ ...event, value: values[at] })));
  const verdictOf = (given) => attempt(async () => (await checkHistory(given, options)).verdict);
  assert.deepEqual(await verdictOf(history), await verdictOf(historyOf(events)), `${options.model}: ${toJson(values)}`);
  const { result: report } = await attempt(() => checkHistory(history, options));
  if (report) await requireVerified(history, report);
}

async function oddOptions(random) {
  const { events, options } = caseOf(random);
  const more = [...MORE_OPTIONS.slice(1), { totalAmount: 2 }, { groupSize: 2 }, { versionOrder: { x: [1, 2] } }];
  const odd = damagedValue(random, { ...options, ...random.pick([...more, { require: { ok: 1 }, expect: ["G0"] }]) });
  await attempt(async () => reportText("file", await checkHistory(historyOf(events), odd)));
}

async function reports(random) {
  const { events, options } = caseOf(random);
  const history = historyOf(events);
  const { result: report } = await attempt(() => checkHistory(history, options));
  if (!report) return;
  const { result: certificate } = await attempt(async () => certify(await prepareCheck(history, options), report));
  const clean = JSON.parse(toJson({ ...report, certificate }));
  const part = random.pick(["anomalies", "anomalies", "certificate", "all"]);
  const forged = clean[part]?.length
    ? { ...clean, [part]: damagedValue(random, clean[part]) }
    : damagedValue(random, clean);
  await attempt(() => verifyReport(history, forged, { maxSteps: MAX_STEPS }));
}

async function batches(random) {
  const { events, options } = caseOf(random);
  const format = random.pick(["jsonl", "edn", "msgpack"]);
  const inBytes = random.chance(0.5);
  const { result: history } = await attempt(() => historyOf(inBytes ? events : damagedValue(random, events)));
  if (!history) return;
  const { result: clean } = await attempt(() => write(format, history));
  if (!clean) return;
  const gzip = random.chance(0.1);
  const packed = gzip ? gzipSync(clean) : clean;
  const body = { bytes: inBytes ? damagedBytes(random, packed) : packed, format, gzip, maxExpandedBytes: 1 << 20 };
  const task = { body, options: toJson(options), openCalls: new Map(), afterGap: random.chance(0.2) };
  const { result } = await attempt(() => takeIn(task));
  if (result) assert.equal((await read("jsonl", result.lines)).length, result.events, "what is stored reads back");
}

export const TARGETS = {
  ...Object.fromEntries(["jsonl", "json", "edn", "msgpack", "log", "plume"].map((format) => [format, reader(format)])),
  "JSON against JSON.parse": jsonAgainstParse,
  "odd values": oddValues,
  "odd options": oddOptions,
  "names in any letter case": respelt,
  "other scalars for the same values": otherScalars,
  reports,
  batches,
};
