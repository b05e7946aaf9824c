/** What reports and pages say of each level, and of each reason for an order. */

import type { NamedLevel } from "./levels.ts";
import type { Precedence } from "./witness.ts";

export const LEADS: { readonly [Level in NamedLevel]: string } = {
  "read-your-writes": "A process read something older than its own write.",
  "monotonic-reads": "A process read something older than it had read before.",
  "monotonic-writes": "A process saw another's later write, and then not the earlier one.",
  "writes-follow-reads": "A process saw a write, and not what its writer had read before it.",
  PRAM: "No order of the writes that keeps each process's own explains all the reads of one process.",
  "causal-memory": "No order of the writes that keeps cause before effect explains all the reads of one process.",
  "causal-convergence": "The reads disagree on which of some concurrent writes won.",
  sequential: "No one order of the operations keeps each process's own, and explains every read.",
  "bounded-staleness": "A read returned a value that was not the register's at any time within the bound.",
};

export const REASONS: { readonly [Why in Precedence["why"]]: string } = {
  session: "one process did them in this order",
  read: "the read returned that write",
  missed: "the read returned something older than that write",
  overwritten: "a read that came after the first returned the second",
};
