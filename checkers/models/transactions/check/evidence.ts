/** All that is known of a transactional history before any level is decided. */

import type { CheckInput } from "../../../engine/input.ts";
import type { Anomalies } from "../../../engine/report.ts";
import { DATA_ORDER, type Order, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { addRealTimeOrder, addSessionOrder, dataDependencies } from "./dependencies.ts";
import type { DependencyGraph } from "./dependency-graph.ts";
import { traceLists } from "./list-versions.ts";
import { traceRegisters } from "./register-versions.ts";
import type { Transactions } from "./transactions.ts";
import type { Versions } from "./versions.ts";

export class Evidence {
  readonly txns: Transactions;
  readonly versions: Versions;
  private graph: DependencyGraph | undefined;
  private readonly orders = new Set<Order>([DATA_ORDER]);

  /** Reports the anomalies that single reads show. */
  constructor(txns: Transactions, anomalies: Anomalies, progress?: CheckInput["progress"]) {
    this.txns = txns;
    progress?.("tracing reads to writes");
    this.versions = (txns.dataType === "list" ? traceLists : traceRegisters)(this.txns, anomalies);
  }

  /** The one graph, which gains its edges, and those of an order, when they are first needed. */
  graphWith(order: Order): DependencyGraph {
    this.graph ??= dataDependencies(this.versions);
    if (!this.orders.has(order))
      (order === SESSION_ORDER ? addSessionOrder : addRealTimeOrder)(this.versions, this.graph);
    this.orders.add(order);
    return this.graph;
  }
}
