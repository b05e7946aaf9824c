/** Whether two types of anomaly may be one bug. */

import { modelNamed } from "../../checkers/registry.ts";

export function areKin(model: string, one: string, other: string): boolean {
  const { mayExplain } = modelNamed(model);
  return one === other || Boolean(mayExplain?.(one, other) || mayExplain?.(other, one));
}
