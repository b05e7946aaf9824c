/** The service's verdicts against the offline check of its download, for every model. */

import { beforeAll, expect, test } from "vitest";
import { toJson } from "../../histories/json.ts";
import { check, verify } from "../../src/index.ts";
import { FAMILIES, recordings } from "../checkers/live/recordings.ts";
import { serve } from "./harness.ts";

const seed = Number(process.env.SEED ?? 13);
const count = 6 * Number(process.env.PROPERTY_SCALE ?? 1);

let server: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  server = await serve();
});

const downloadOf = async (id) =>
  (await server.send("GET", `/v1/runs/${id}/history`)).text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** Sends the run on one or two streams, in random batches, and leaves some streams unended. */
async function record({ events, options, roll }) {
  const { model, consistencyModels, ...others } = options;
  const run = await server.create(model, { consistencyModels, options: others });
  const hasGap = events.some(({ f }) => f === "gap");
  const streams =
    hasGap || roll(2) ? [events] : [0, 1].map((side) => events.filter(({ process }) => process % 2 === side));
  const queues = streams.map((left, i) => ({ name: `s${i}`, left: [...left] }));
  for (const { name } of queues) await run.add([], `stream=${name}`);
  while (queues.length > 0) {
    const queue = queues[roll(queues.length)];
    const batch = queue.left.splice(0, 1 + roll(6));
    await run.add(batch, `stream=${queue.name}&last=${queue.left.length === 0 && roll(3) > 0}`);
    if (queue.left.length === 0) queues.splice(queues.indexOf(queue), 1);
    else await new Promise((resolve) => setTimeout(resolve, 15));
  }
  return run.id;
}

test.each(FAMILIES)("%s: no live invalid is denied by the download", async (family) => {
  const agrees = async (recording) => {
    const { options } = recording;
    const id = await record(recording);
    const { body: live } = await server.send("GET", `/v1/runs/${id}?wait=0.3`);
    const early = await check(await downloadOf(id), options);
    const { body: sealed } = await server.send("POST", `/v1/runs/${id}/seal`);
    const events = await downloadOf(id);
    const story = toJson({ options, events });
    const final = await check(events, options);
    expect(sealed, story).toEqual({ file: `${id}.jsonl`, ...JSON.parse(toJson(final)) });
    if (early.verdict === "invalid" || live.verdict === "invalid") expect(final.verdict, story).toBe("invalid");
    if (live.verdict === "invalid")
      expect(await verify(events, live.report), story).toMatchObject({ verdict: "verified" });
  };
  const all = recordings(family, count, seed);
  while (all.length > 0) await Promise.all(all.splice(0, 6).map(agrees));
});
