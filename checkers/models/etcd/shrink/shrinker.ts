/** Shrinks an etcd history. Every write counts towards the revisions after it, so only reads and the end can go. */

import type { CheckInput } from "../../../engine/input.ts";
import { withoutKeys } from "../../../engine/keys.ts";
import type { Shrinker } from "../../../shrink/shrinker.ts";
import { keyShrinker, withoutIdleOperations } from "../../linearizable/shrink/shrinker.ts";
import { etcdSpec } from "../spec/spec.ts";

export function etcdShrinker(input: CheckInput): Shrinker {
  return keyShrinker(withoutKeys(input), [withoutIdleOperations(input, etcdSpec)]);
}
