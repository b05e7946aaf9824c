/** The models that can be simulated. */

import type { SimulatedModel } from "./model.ts";
import { CAS_REGISTER } from "./stores/cas-register.ts";
import { BANK, COUNTER, SET } from "./stores/invariants.ts";
import { RADOS } from "./stores/rados.ts";
import { LIST_APPEND, RW_REGISTER } from "./stores/transactions.ts";

export const SIMULATED_MODELS: readonly SimulatedModel[] = [
  LIST_APPEND,
  RW_REGISTER,
  CAS_REGISTER,
  SET,
  COUNTER,
  BANK,
  RADOS,
];
