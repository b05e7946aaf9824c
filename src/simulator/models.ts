/** The models that can be simulated. */

import { BANK, COUNTER, SET } from "../../checkers/models/invariants/simulation/store.ts";
import { CAS_REGISTER } from "../../checkers/models/linearizable/simulation/store.ts";
import { RADOS } from "../../checkers/models/rados/simulation/store.ts";
import { LIST_APPEND, RW_REGISTER } from "../../checkers/models/transactions/simulation/store.ts";
import type { SimulatedModel } from "../../checkers/simulation/simulation.ts";

export const SIMULATED_MODELS: readonly SimulatedModel[] = [
  LIST_APPEND,
  RW_REGISTER,
  CAS_REGISTER,
  SET,
  COUNTER,
  BANK,
  RADOS,
];
