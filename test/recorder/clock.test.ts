import fc from "fast-check";
import { expect, test } from "vitest";
import { ServiceClock } from "../../src/recorder/clock.ts";

const nanos = (max: number) => fc.bigInt(0n, BigInt(max));

test("the service's time is always within the stated error, and readings never run backwards", () => {
  const trip = fc.record({ pause: nanos(5e9), out: nanos(5e7), back: nanos(5e7) });
  const trips = fc.array(trip, { minLength: 1, maxLength: 20 });
  const property = fc.property(fc.bigInt(), fc.bigInt(-999n, 999n), trips, (offset, ppm, trips) => {
    const remoteAt = (local: bigint) => offset + local + (local * ppm) / 1_000_000n;
    let local = 0n;
    let clock: ServiceClock | undefined;
    let latest: bigint | undefined;
    for (const { pause, out, back } of trips) {
      const sample = { sent: local, remote: remoteAt(local + out), received: local + out + back };
      if (clock) expect(clock.adjust(sample)).toBe(true);
      clock ??= new ServiceClock([sample], false);
      for (local of [sample.received, sample.received + pause]) {
        const { time, error } = clock.read(local);
        expect(time - error <= remoteAt(local) && remoteAt(local) <= time + error).toBe(true);
        expect(time).toBeGreaterThanOrEqual(latest ?? time);
        latest = time;
      }
    }
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test.each([
  ["on loopback, with our own time", true, 1500n, true],
  ["through a tunnel", true, 9000n, false],
  ["on another host that happens to agree", false, 1500n, false],
])("whether the clock is shared: %s", (_name, isLoopback, remote, shared) => {
  expect(new ServiceClock([{ sent: 1000n, remote, received: 2000n }], isLoopback).shared).toBe(shared);
});

test("a service whose clock starts again is noticed once, and times go on", () => {
  const clock = new ServiceClock([{ sent: 0n, remote: 10n ** 12n, received: 100n }], false);
  const before = clock.read(200n).time;
  expect(clock.adjust({ sent: 5000n, remote: 50n, received: 5100n })).toBe(false);
  expect(clock.adjust({ sent: 9000n, remote: 4050n, received: 9100n })).toBe(true);
  expect(clock.read(9200n).time - before).toBeGreaterThan(8000n);
});
