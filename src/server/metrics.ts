/** What the service tells Prometheus. docs/operating.md lists it. */

import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

const SECONDS = [0.005, 0.025, 0.1, 0.5, 1, 5, 30, 120, 600];

export class Metrics {
  readonly registry = new Registry();
  private readonly registers = [this.registry];
  readonly events = new Counter({ name: "alibi_events_total", help: "Events acknowledged", registers: this.registers });
  readonly bytes = new Counter({
    name: "alibi_stored_bytes_total",
    help: "Bytes of history stored",
    registers: this.registers,
  });
  readonly verdicts = new Counter({
    name: "alibi_verdicts_total",
    help: "Final verdicts",
    labelNames: ["verdict"],
    registers: this.registers,
  });
  readonly checkSeconds = new Histogram({
    name: "alibi_judging_seconds",
    help: "From a run's seal to its verdict",
    buckets: SECONDS,
    registers: this.registers,
  });
  readonly requestSeconds = new Histogram({
    name: "alibi_request_seconds",
    help: "Requests, by route and status",
    labelNames: ["method", "route", "status"],
    buckets: SECONDS,
    registers: this.registers,
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  /** Adds a figure that is read at each scrape. */
  gauge(name: string, help: string, read: () => number | Promise<number>): void {
    new Gauge({
      name,
      help,
      registers: this.registers,
      async collect() {
        this.set(await read());
      },
    });
  }
}
