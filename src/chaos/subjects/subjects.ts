/** The built-in subjects. Each is loaded, with its driver, only when a scenario names it. */

import type { Subject } from "../subject/subject.ts";

export const SUBJECTS: { readonly [name: string]: () => Promise<Subject> } = {
  simulator: async () => (await import("./simulator.ts")).simulator,
  ceph: async () => (await import("./ceph/ceph.ts")).ceph,
  etcd: async () => (await import("./etcd/etcd.ts")).etcd,
  postgres: async () => (await import("./postgres/postgres.ts")).postgres,
  redis: async () => (await import("./redis/redis.ts")).redis,
};
