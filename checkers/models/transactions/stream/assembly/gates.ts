/** Passes transactions through their gates, for ../list-order.ts, which says what the arrays hold. */

type Ints = StaticArray<i32>;
type Bytes = StaticArray<u8>;

/** As histories/history.ts has it. */
const OK = 1;
const NO_GATE = 0;

/** Puts the steps that took effect at their gates, or returns false if two transactions append to the same list. */
export function lineUp(
  gateOf: Ints,
  waitsFor: Ints,
  left: Ints,
  lastStep: Ints,
  earlierStep: Ints,
  owner: Ints,
  outcome: Bytes,
  isSeen: Bytes,
  stepCount: i32,
): bool {
  for (let step = 0; step < stepCount; step++) {
    const gate = gateOf[step];
    const txn = owner[step];
    if (gate === NO_GATE || (outcome[txn] !== OK && !isSeen[txn])) continue;
    if (left[gate] * (gate & 1) > 0) return false;
    left[gate] += 1;
    earlierStep[step] = lastStep[gate];
    lastStep[gate] = step + 1;
    waitsFor[txn] += 1;
  }
  return true;
}

export function openFirst(
  firstGate: Ints,
  waitsFor: Ints,
  left: Ints,
  lastStep: Ints,
  earlierStep: Ints,
  owner: Ints,
  keyCount: i32,
): void {
  for (let key = 0; key < keyCount; key++) {
    let gate = firstGate[key];
    while (left[gate] === 0) gate++;
    for (let link = lastStep[gate]; link > 0; link = earlierStep[link - 1]) waitsFor[owner[link - 1]] -= 1;
  }
}

/**
 * Begins each transaction in turn. The end of `order` is the queue of those that can run. It returns the order's length,
 * or -1 if one would run after its acknowledgement, or never.
 */
export function pass(
  gateOf: Ints,
  waitsFor: Ints,
  left: Ints,
  lastStep: Ints,
  earlierStep: Ints,
  owner: Ints,
  outcome: Bytes,
  isSeen: Bytes,
  skipped: Ints,
  firstStep: Ints,
  call: Ints,
  completion: Ints,
  order: Ints,
  count: i32,
): i32 {
  let expected = 0;
  let placed = 0;
  for (let turn = 0, ran = 0; turn < count; turn++) {
    if (outcome[turn] !== OK && !isSeen[turn]) continue;
    expected++;
    order[placed] = turn;
    placed += i32(waitsFor[turn] === 0);
    for (; ran < placed; ran++) {
      const txn = order[ran];
      if (completion[txn] < call[turn] && outcome[txn] === OK) return -1;
      for (let step = firstStep[txn], end = firstStep[txn + 1]; step < end; step++) {
        const passed = gateOf[step];
        left[passed] -= 1;
        if (left[passed] !== 0) continue;
        // A gate that nobody needs to pass opens the next.
        let gate = passed + 1 + skipped[passed];
        gate += i32(left[gate] === 0);
        while (left[gate] === 0) gate++;
        for (let link = lastStep[gate]; link > 0; link = earlierStep[link - 1]) {
          const waiter = owner[link - 1];
          const waits = waitsFor[waiter] - 1;
          waitsFor[waiter] = waits;
          order[placed] = waiter;
          placed += i32(waits === 0) & i32(waiter <= turn);
        }
      }
    }
  }
  return placed === expected ? placed : -1;
}
