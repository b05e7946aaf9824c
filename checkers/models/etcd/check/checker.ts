/** The etcd checker: the linearizability engine on the etcd model. */

import { linearizableChecker } from "../../linearizable/check/checker.ts";
import { etcdSpec } from "../spec/spec.ts";

export const etcdChecker = linearizableChecker(() => etcdSpec);
