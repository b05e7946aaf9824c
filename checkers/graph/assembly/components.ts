/** Tarjan's algorithm (1972) with an explicit stack, for ../components.ts. */

type Ints = StaticArray<i32>;

/** Components are numbered from here on, which is later than any visit. */
const FIRST_COMPONENT = 1 << 30;

let visits = 0;
let component = 0;
let sccCount = 0;

export function beginComponents(): void {
  visits = 0;
  component = FIRST_COMPONENT;
  sccCount = 0;
}

/**
 * Searches from the roots whose turns are from `firstTurn` up to `endTurn`, and returns how many SCCs with a cycle have been
 * found in all. It numbers those as they are found, and gives their `sizes`. Until a vertex has its component, `low` has the
 * earliest visit that it is known to reach, or 0 before its own. For each vertex on the way to the current one, `path` has
 * the vertex, its next slot, and the number of its visit.
 */
export function assignComponents(
  starts: Ints,
  targets: Ints,
  low: Ints,
  sccOf: Ints,
  sizes: Ints,
  unassigned: Ints,
  path: Ints,
  lastRoot: i32,
  firstTurn: i32,
  endTurn: i32,
): i32 {
  for (let turn = firstTurn; turn < endTurn; turn++) {
    let vertex = turn <= lastRoot ? lastRoot - turn : turn;
    if (low[vertex] !== 0) continue;
    for (let depth = 0, waiting = 0, slot = 0, visit = 0; ; ) {
      if (low[vertex] === 0) {
        visit = ++visits;
        low[vertex] = visit;
        unassigned[waiting++] = vertex;
        slot = starts[vertex];
      }
      const end = starts[vertex + 1];
      let least = low[vertex];
      for (; slot < end && low[targets[slot]] !== 0; slot++) least = min(least, low[targets[slot]]);
      low[vertex] = least;
      if (slot < end) {
        // This edge is looked at again on the way back, to take its target's `low`.
        path[depth++] = vertex;
        path[depth++] = slot;
        path[depth++] = visit;
        vertex = targets[slot];
        continue;
      }
      if (least === visit) {
        const before = waiting;
        const scc = unassigned[waiting - 1] === vertex ? -1 : sccCount;
        do {
          low[unassigned[--waiting]] = component;
          sccOf[unassigned[waiting]] = scc;
        } while (unassigned[waiting] !== vertex);
        component++;
        if (scc >= 0) sizes[sccCount++] = before - waiting;
      }
      if (depth === 0) break;
      visit = path[--depth];
      slot = path[--depth];
      vertex = path[--depth];
    }
  }
  return sccCount;
}

/** Numbers the SCCs by first vertex, and fills in their groups. A size gives way to the complement of the new number. */
export function renumberSccs(sccOf: Ints, sizes: Ints, starts: Ints, members: Ints, vertexCount: i32): void {
  for (let vertex = 0, count = 0, placed = 0; vertex < vertexCount; vertex++) {
    const found = sccOf[vertex];
    if (found < 0) continue;
    if (sizes[found] > 0) {
      // Filling the group moves this on to the start of the next.
      starts[count + 1] = placed;
      placed += sizes[found];
      sizes[found] = ~count++;
    }
    const scc = ~sizes[found];
    sccOf[vertex] = scc;
    const at = starts[scc + 1]++;
    members[at] = vertex;
  }
}
