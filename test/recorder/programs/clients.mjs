// A test process: clients of the store in ../rig.ts, which run until the recorder stops them or standard input ends.
// clients.py does the same in Python.

import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Mismatch, openRecorder, sendSpool } from "alibi-checker/recorder";

const { store, id, clients, skew = 0, patience, resend, seal, ...options } = JSON.parse(process.argv[2]);
const say = (message) => console.log(JSON.stringify(message));

const trueClock = process.hrtime.bigint;
let offset = BigInt(skew);
process.hrtime.bigint = () => trueClock() + offset;

let written = 0;
let calls = 0;
let ending = false;
let paused = false;
process.stdin.setEncoding("utf8").on("data", (command) => {
  if (command.includes("jump")) offset += 3_000_000_000n;
  else paused = command.includes("pause");
});
const ended = once(process.stdin, "end").then(() => {
  ending = true;
});

async function work(recorder) {
  const client = recorder.client({ node: "n1" });
  let seen = null;
  for (let turn = 0; !ending && !recorder.signal.aborted; turn++) {
    await sleep(8);
    if (paused) continue;
    const fresh = id * 1e6 + ++written;
    const operation = [{ f: "write", value: fresh }, { f: "read" }, { f: "cas", value: [seen, fresh] }][turn % 3];
    const outcome = await client.call(operation, async () => {
      const [response] = await once(request(store, { method: "POST" }).end(JSON.stringify(operation)), "response");
      const { matched, value } = await json(response);
      if (!matched) throw new Mismatch();
      return value;
    });
    calls++;
    if (operation.f === "read" && outcome.type === "ok") seen = outcome.value;
  }
}

try {
  if (resend) await sendSpool(resend, options);
  else {
    const recorder = await openRecorder({ ...options, patienceMs: patience && patience * 1000 });
    say({ run: recorder.run });
    await Promise.all(Array.from({ length: clients }, () => work(recorder)));
    if (clients === 0) await Promise.race([ended, once(recorder.signal, "abort")]);
    await recorder.fault({ f: "heal" });
    say({ calls, violation: recorder.violation?.anomalyTypes });
    if (seal) say({ verdict: (await recorder.seal()).verdict });
    else await recorder.close();
  }
} catch (error) {
  say({ code: error.code, message: error.message });
  process.exitCode = 2;
}
process.stdin.destroy();
