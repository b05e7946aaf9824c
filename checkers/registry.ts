/** The models. Every way into Alibi takes them from here. */

import { AlibiError } from "../histories/errors.ts";
import { plainName } from "../histories/history.ts";
import { brief } from "../histories/json.ts";
import { comments } from "./models/comments/model.ts";
import { etcd } from "./models/etcd/model.ts";
import * as invariants from "./models/invariants/models.ts";
import * as linearizable from "./models/linearizable/models.ts";
import { log } from "./models/log/model.ts";
import type { Model } from "./models/model.ts";
import { rados } from "./models/rados/model.ts";
import { register } from "./models/sessions/model.ts";
import * as transactions from "./models/transactions/models.ts";

const REGISTERED = [
  transactions.listAppend,
  transactions.rwRegister,
  register,
  linearizable.casRegister,
  linearizable.multiRegister,
  linearizable.kv,
  linearizable.mutex,
  linearizable.fifoQueue,
  invariants.set,
  invariants.setFull,
  invariants.gSet,
  invariants.broadcast,
  invariants.counter,
  invariants.pnCounter,
  invariants.gCounter,
  invariants.bank,
  invariants.longFork,
  invariants.totalQueue,
  invariants.uniqueIds,
  invariants.sequential,
  rados,
  comments,
  log,
  etcd,
] as const;

/** Each model's own type, from which the types of options and of workloads are worked out. */
export type Registered = typeof REGISTERED;

export const MODELS: readonly Model[] = REGISTERED;

export function findModel(name: string): Model | undefined {
  // elle-cli once put the name of the library before that of each model.
  const plain = plainName(name).replace(/^(elle|knossos|jepsen)-/, "");
  return MODELS.find((model) => model.name === plain || model.aliases?.includes(plain));
}

export function modelNamed(name: string): Model {
  const model = findModel(name);
  if (model) return model;
  const names = MODELS.map((each) => each.name).join(", ");
  throw new AlibiError("usage", `there is no model ${brief(name)}; the models are ${names}`);
}
