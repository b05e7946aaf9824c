import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { register, serve } from "./harness.ts";

const server = await serve();
const GAP = { process: "recorder", type: "info", f: "gap" };

async function opened(names, rest = {}, on = server) {
  const run = await on.create("register", rest);
  for (const name of names) await run.add([], `stream=${name}&seq=0`);
  const send = (query) => on.send("POST", `/v1/runs/${run.id}/heartbeat?${query}`);
  return {
    ...run,
    send,
    beat: async (stream, seq, until) =>
      expect((await send(`stream=${stream}&seq=${seq}&until=${until}`)).status).toBe(204),
    checked: (count) => expect.poll(async () => (await run.status()).checked, { timeout: 60_000 }).toBe(count),
  };
}

test("live checking passes an idle stream as far as its heartbeat says, and no further", async () => {
  const run = await opened(["a", "b"]);
  await run.add(register("w1@10-20 r2@40-50 r_@70-80"), "stream=a&seq=1&last=true");
  await run.beat("b", 1, 30);
  await run.checked(2);
  await run.add(register("w2@30-35"), "stream=b&seq=1");
  await run.beat("b", 2, 60);
  await run.checked(6);
  expect((await run.status()).verdict).toBe("pending");
  await run.beat("b", 2, 1000);
  expect(await run.status(60)).toMatchObject({ verdict: "invalid", streams: [{}, { nextSeq: 2, events: 2 }] });
  expect((await run.sealAndCompare(["-m", "register"])).anomalies).toMatchObject([{ at: 7 }]);
});

test("one that passes a batch on its way is refused, and one that a batch has passed is ignored", async () => {
  const run = await opened(["a", "b"]);
  await run.add(register("r1@20-30"), "stream=a&seq=1&last=true");
  const early = await run.send("stream=b&seq=2&until=100");
  expect([early.status, early.body.error.code, early.body.expectedSeq]).toEqual([409, "wrong-seq", 1]);
  await run.add(register("w1@10-"), "stream=b&seq=1");
  await run.beat("b", 1, 100);
  await run.add(register("w1@10-15").slice(1), "stream=b&seq=2&last=true");
  expect((await run.seal()).body.verdict).toBe("valid");
});

test("it shuts out no stream that opens after the run's last event", async () => {
  const run = await opened(["a"]);
  await run.add(register("w1@10-20"), "stream=a&seq=1");
  await run.beat("a", 2, 1000);
  await run.add(register("r1@20-30"), "stream=b&seq=0");
  for (const _ of [1, 2, 3]) await Promise.all([run.beat("a", 2, 1000), run.beat("b", 1, 1000)]);
  await run.add(register("r1@31-40"), "stream=c&seq=0");
  expect((await run.status()).events).toBe(6);
});

test("an event that is stamped before it, within the clock's error, is taken and raises no alarm", async () => {
  const run = await opened(["a", "b"]);
  await run.add(register("w1@10-20 r1@90-99 r2@104-110"), "stream=a&seq=1&last=true");
  await run.beat("b", 1, 100);
  await run.checked(4);
  await run.add(register("w2@95-97"), "stream=b&seq=1&last=true&clock-error=6");
  await run.checked(8);
  expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("valid");
});

test("a stream that dies after one has its gap there, which excuses only what follows", async () => {
  for (const [until, verdict] of [
    [25, "unknown"],
    [45, "invalid"],
  ]) {
    const run = await opened(["a", "b"]);
    await run.add(register("w1@10-20 r2@30-40 w3@50-60"), "stream=a&seq=1&last=true");
    await run.beat("b", 1, until);
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe(verdict);
  }
});

test("an event with no time keeps its place after its stream's last", async () => {
  const run = await opened(["a", "b", "slow"]);
  await run.add(register("w1@10-20"), "stream=b&seq=1");
  await run.add(register("r1@30-40 r1@50-60"), "stream=a&seq=1&last=true");
  await run.beat("b", 2, 55);
  await run.add([GAP], "stream=b&seq=2&last=true");
  await run.add([], "stream=slow&seq=1&last=true");
  expect((await run.events()).findIndex(({ f }) => f === "gap")).toBe(2);
});

test("heartbeats neither put off a stall nor end one, and those of an idle run write nothing", async () => {
  const own = await serve();
  const run = await opened(["a", "b"], { stallAfter: "300ms" }, own);
  await run.add(register("w1@10-20"), "stream=a&seq=1&clock-error=3");
  let until = 1000;
  const beatAndLook = async () => {
    await Promise.all([run.beat("a", 2, ++until), run.beat("b", 1, until)]);
    return run.status();
  };
  await expect.poll(beatAndLook, { interval: 10, timeout: 60_000 }).toMatchObject({ state: "stalled", checked: 2 });
  const written = () => ["alibi.db", "alibi.db-wal"].map((name) => statSync(join(own.folder, name)).size);
  const [status, sizes] = [await beatAndLook(), written()];
  for (let beat = 0; beat < 50; beat++) expect(await beatAndLook()).toEqual(status);
  expect(written()).toEqual(sizes);

  await own.stop("SIGKILL");
  const again = (await serve({ folder: own.folder })).run(run.id);
  expect((await again.append(register("r_@15-16"), "stream=b&seq=1")).body.error.code).toBe("too-late");
});

test("it needs an open stream of an open run, and a time on the run's clock", async () => {
  const run = await opened(["a", "b"]);
  await run.add(register("w1@10-20"), "stream=a&seq=1&last=true");
  const codeOf = async (query) => (await run.send(query)).body.error.code;
  expect(await codeOf("stream=c&seq=0&until=30")).toBe("wrong-seq");
  expect(await codeOf("stream=a&seq=2&until=30")).toBe("stream-ended");
  expect(await codeOf(`stream=b&seq=1&until=${Date.now()}000000`)).toBe("unmergeable");
  expect(await codeOf("stream=b&seq=1&until=1.5")).toBe("usage");
  await run.seal();
  expect(await codeOf("stream=b&seq=1&until=30")).toBe("sealed");
});
