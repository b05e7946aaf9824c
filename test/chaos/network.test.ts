import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Network } from "../../src/chaos/network/network.ts";
import type { Route } from "../../src/chaos/subject/subject.ts";
import { Random } from "../../src/simulator/random.ts";

let network: Network;
let servers: Server[];
let sockets: Socket[];

beforeEach(() => {
  network = new Network(new Random(1));
  servers = [];
  sockets = [];
});

afterEach(async () => {
  await network.close();
  for (const socket of sockets) socket.destroy();
  for (const server of servers) server.close();
});

function watch(socket: Socket) {
  const end = { socket, heard: "", ended: false, error: undefined as string | undefined };
  sockets.push(socket);
  socket.setEncoding("latin1").setNoDelay();
  socket.on("data", (text) => Object.assign(end, { heard: end.heard + text }));
  socket.on("end", () => Object.assign(end, { ended: true }));
  socket.on("error", (error: NodeJS.ErrnoException) => Object.assign(end, { error: error.code }));
  return end;
}

/** A server named `b` behind a proxy. */
async function serve(from: Route["from"]) {
  const server = createServer({ allowHalfOpen: true }).listen(0, "127.0.0.1");
  servers.push(server);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const listen = await network.route({ to: "b", port, ...(from && { from }) });
  const call = () => watch(connect({ port: listen, host: "127.0.0.1", allowHalfOpen: true }));
  async function dial() {
    const a = call();
    const [accepted] = await once(server, "connection");
    return { a, b: watch(accepted) };
  }
  return { server, port, listen, call, dial };
}

const eventually = (check: () => void) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

/** Gives what must not happen its chance. What must happen is waited for by `eventually`. */
async function settle() {
  for (let turn = 0; turn < 5; turn++) await sleep(20);
}

test("a healthy link carries both directions, and a half-close", async () => {
  const { dial, port, listen } = await serve("a");
  const { a, b } = await dial();
  a.socket.end("question");
  await eventually(() => expect(b).toMatchObject({ heard: "question", ended: true }));
  b.socket.end("answer");
  await eventually(() => expect(a).toMatchObject({ heard: "answer", ended: true, error: undefined }));
  expect(network.forwards).toEqual([{ listen, to: port }]);
});

test("a call to a server that is down is reset", async () => {
  const { server, call } = await serve("a");
  await once(server.close(), "close");
  const a = call();
  await eventually(() => expect(a.error).toBe("ECONNRESET"));
});

test.each([
  ["partition", "a", "", ""],
  ["partition", "b", "", ""],
  ["one-way-partition", "a", "down", ""],
  ["one-way-partition", "b", "", "up"],
] as const)("%s of %s, and the reset that heals it", async (fault, node, heardByA, heardByB) => {
  const { dial } = await serve("a");
  const { a, b } = await dial();
  const { touched, heal } = network.inject(fault, node, 0);
  a.socket.write("up");
  b.socket.write("down");
  await eventually(() => expect([touched(), a.heard, b.heard]).toEqual([true, heardByA, heardByB]));
  await settle();
  heal();
  await eventually(() => expect([a.error, b.error]).toEqual(["ECONNRESET", "ECONNRESET"]));
  expect([a.heard, b.heard]).toEqual([heardByA, heardByB]);

  const fresh = await dial();
  fresh.a.socket.write("again");
  await eventually(() => expect(fresh.b.heard).toBe("again"));
});

test("a connection that lost nothing outlives a partition", async () => {
  const { a, b } = await (await serve("a")).dial();
  const { touched, heal } = network.inject("partition", "a", 0);
  heal();
  a.socket.write("still here");
  await eventually(() => expect(b.heard).toBe("still here"));
  expect(touched()).toBe(false);
});

test("a partition hides a close, until the last of several is healed", async () => {
  const { a, b } = await (await serve("a")).dial();
  const [first, second] = [network.inject("partition", "a", 0), network.inject("partition", "b", 0)];
  a.socket.destroy();
  await eventually(() => expect(first.touched()).toBe(true));
  first.heal();
  await settle();
  expect(b).toMatchObject({ ended: false, error: undefined });
  second.heal();
  await eventually(() => expect(b.error).toBe("ECONNRESET"));
});

test("a caller is told by what it sends", async () => {
  const { dial } = await serve((sent) => /^I am (\w)/.exec(Buffer.from(sent).toString())?.[1]);
  const [cut, spared] = [await dial(), await dial()];
  const { touched } = network.inject("partition", "a", 0);
  cut.a.socket.write("I am a");
  spared.a.socket.write("I am c");
  await eventually(() => expect([touched(), spared.b.heard]).toEqual([true, "I am c"]));
  await settle();
  expect(cut.b.heard).toBe("");
});

test("a fault on a node with no route is refused", async () => {
  await serve(undefined);
  expect(() => network.inject("partition", "a", 0)).toThrow('no link of "a" is routed');
});

test("latency delays, and what is sent after the heal does not overtake", async () => {
  const { a, b } = await (await serve("a")).dial();
  const { touched, heal } = network.inject("latency", "a", 600);
  const start = performance.now();
  a.socket.write("first ");
  await eventually(() => expect(touched()).toBe(true));
  heal();
  a.socket.end("second");
  await eventually(() => expect(b).toMatchObject({ heard: "first second", ended: true }));
  expect(performance.now() - start).toBeGreaterThanOrEqual(600);
});

test("a lossy link ends in a reset, having delivered a prefix", async () => {
  const { a, b } = await (await serve("a")).dial();
  const { touched } = network.inject("lossy", "b", 2);
  let sent = "";
  for (let number = 0; !a.error; number++) {
    sent += `${number},`;
    a.socket.write(`${number},`);
    await sleep(2);
  }
  await eventually(() => expect(b.error).toBe("ECONNRESET"));
  expect(b.heard).not.toBe("");
  expect(sent.startsWith(b.heard)).toBe(true);
  expect(touched()).toBe(true);
});

test.each(["a reader that waits", "latency"])("%s holds the sender back, and nothing is lost", async (cause) => {
  const { a, b } = await (await serve("a")).dial();
  const heal = cause === "latency" ? network.inject("latency", "a", 1000).heal : () => b.socket.resume();
  if (cause !== "latency") b.socket.pause();
  // More than the kernel's buffers hold.
  const sent = randomBytes(48 << 20);
  a.socket.end(sent);
  await sleep(500);
  expect(a.socket.writableFinished).toBe(false);
  heal();
  await eventually(() => expect(b.ended).toBe(true));
  expect(b.heard === sent.toString("latin1")).toBe(true);
});

test("closing ends open connections", async () => {
  const { a, b } = await (await serve("a")).dial();
  a.socket.write("open");
  await eventually(() => expect(b.heard).toBe("open"));
  await network.close();
  await eventually(() => expect([a.error, b.error]).toEqual(["ECONNRESET", "ECONNRESET"]));
});
