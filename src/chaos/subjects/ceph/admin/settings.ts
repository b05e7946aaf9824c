/** A scenario's `subject.settings` for Ceph. docs/ceph.md describes each. */

import { z } from "zod";

/** Each becomes a line of ceph.conf. */
const OPTIONS = z.record(
  z.string().regex(/^\w+$/),
  z.union([z.string().regex(/^[^\r\n]*$/, "must be one line"), z.number(), z.boolean()]),
);

const POOL = z.strictObject({
  kind: z.enum(["replicated", "erasure"]).default("replicated"),
  size: z.int().min(1).max(10).default(3),
  k: z.int().min(2).max(32).default(2),
  m: z.int().min(1).max(16).default(2),
  pgs: z.int().min(1).max(256).default(4),
});
const MAX_POOLS = 8;
const NAME = z.string().min(1);

export const SETTINGS = POOL.extend({
  pools: z.array(POOL).min(1).max(MAX_POOLS).optional(),
  operations: z.array(z.enum(["header", "snapshots", "copy-from", "copy-without-omap", "pipelines"])).default([]),
  loneTruncates: z.boolean().default(true),
  rereads: z.boolean().default(true),
  config: OPTIONS.default({}),

  // These are for attaching. The first three have no default, so that no cluster is joined by accident.
  conf: NAME.optional(),
  vstart: NAME.optional(),
  pool: z.union([NAME.transform((name) => [name]), z.array(NAME).min(1).max(MAX_POOLS)]).optional(),
  user: NAME.default("admin"),
  allow: z.array(z.enum(["flags", "scrub", "thrash", "stores"])).default([]),
});

export type Settings = z.output<typeof SETTINGS>;
export type PoolSettings = z.output<typeof POOL>;
