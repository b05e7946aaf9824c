import fc from "fast-check";
import { randomOps } from "../invariants/histories.ts";

/** The writes are of 0, 1, 2 and so on. Most reads keep to elements that some write has. */
export const commentOps = randomOps({ write: fc.constant(0), read: fc.subarray([0, 1, 2, 3, 4]) }).map((ops) => {
  const writes = ops.filter(({ f }) => f === "write");
  return ops.map((op) => {
    if (op.f === "write") return { ...op, value: writes.indexOf(op) };
    const hadBegun = (element) => writes[element]?.start < op.end;
    return { ...op, value: op.value.filter((element) => hadBegun(element) || op.start % 7 === 0) };
  });
});
