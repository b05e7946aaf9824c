import { expect, test } from "vitest";
import { Clocks } from "../../src/server/clocks.ts";
import { register, serve } from "./harness.ts";

const server = await serve();
const HOUR = 3_600_000_000_000n;

const onServer = () => process.hrtime.bigint();
const wall = (perMilli) => () => BigInt(Date.now()) * perMilli;
/** The events of `register`, with their times counted from `start`. */
const from = (start, text) => register(text).map((event) => ({ ...event, time: start + BigInt(event.time) }));

async function opened(service = server) {
  const run = await service.create("register");
  for (const name of "ab") await run.add([], `stream=${name}&seq=0`);
  return run;
}

test.each([
  ["nanoseconds", "after", onServer, wall(1_000_000n)],
  ["nanoseconds", "before", wall(1_000_000n), onServer],
  ["milliseconds", "after", onServer, wall(1n)],
  ["microseconds", "before", wall(1000n), onServer],
])("the wall clock in %s %s the server's is refused, and nothing is filed", async (unit, _order, first, second) => {
  const run = await opened();
  await run.add(from(first(), "r1@0-1 w2@2-3"), "stream=a&seq=1&last=true");
  const { status, body } = await run.append(from(second(), "w1@0-1 r2@2-3"), "stream=b&seq=1&last=true");
  expect([status, body.error.code, body.error.line]).toEqual([409, "unmergeable", 1]);
  expect(body.error.message).toContain(`the wall clock in ${unit}`);
  expect((await run.seal()).body.verdict).toBe("unknown");
  expect((await run.status()).findings).toBeUndefined();
});

test("so are ISO dates after a restart, and in the middle of a stream", async () => {
  const first = await serve();
  const { id, ...rest } = await opened(first);
  await rest.add(from(onServer(), "w1@0-1"), "stream=a&seq=1");
  await first.stop("SIGKILL");
  const run = (await serve({ folder: first.folder })).run(id);
  const dated = register("r1@0-1").map((event) => ({ ...event, time: new Date().toISOString() }));
  const sound = from(onServer(), "r1@0-1");
  const { body } = await run.append([...sound, ...dated], "stream=b&seq=1");
  expect(body.error).toMatchObject({ code: "unmergeable", message: expect.stringMatching(/"b".*wall clock.*"a"/) });
  expect((await run.add(sound, "stream=b&seq=1")).events).toBe(4);
});

test.each([
  ["the wall clock", wall(1_000_000n)],
  ["a simulation's clock", () => 0n],
  ["the server's clock", () => onServer() - HOUR],
])("streams an hour apart on %s are merged", async (_clock, now) => {
  const [run, start] = [await opened(), now()];
  await run.add(from(start + HOUR, "r1@0-1"), "stream=a&seq=1&last=true");
  await run.add(from(start, "w1@0-1"), "stream=b&seq=1&last=true");
  expect((await run.seal()).body.verdict).toBe("valid");
});

test("a host whose uptime reads like the wall clock does not disagree with itself", () => {
  const date = Date.UTC(2030, 0);
  const monotonic = BigInt(date) * 1000n;
  const clocks = new Clocks({ date, monotonic }, date - 2 * 3_600_000, 0n);
  expect([clocks.disagree(monotonic, monotonic - HOUR), clocks.disagree(monotonic, BigInt(date))]).toEqual([
    false,
    true,
  ]);
});

test("times counted from a test's start disagree with a server that has been up for days, but not with each other", () => {
  const [date, monotonic] = [Date.UTC(2030, 0), 72n * HOUR];
  const clocks = new Clocks({ date, monotonic }, date - 1000, 0n);
  expect([clocks.disagree(0n, monotonic), clocks.disagree(0n, 100n * HOUR)]).toEqual([true, false]);
});
