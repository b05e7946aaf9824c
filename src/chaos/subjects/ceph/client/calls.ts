/** The calls that go to a real cluster: the RADOS workload's, and those that need more than a generator can know. */

import type { ObjectPart, ReadStep, WriteStep } from "../../../../../checkers/models/rados/simulation/workload.ts";

type Strings = { readonly [name: string]: string };

/** All that an object held at one version. */
export type Source = {
  readonly from: string;
  readonly version: number;
  readonly data: string;
  readonly xattrs: Strings;
  readonly omap: Strings;
  readonly header: string;
};

export type CephWriteStep = WriteStep | readonly ["rollback", number] | readonly ["copy-from", Source];

export type CephCall = {
  readonly f: "op";
  readonly key: string;
  readonly value: readonly CephWriteStep[] | readonly ReadStep[];
  /** The self-managed snapshot that it reads. */
  readonly snap?: number;
  /** A write's snapshot context, the newest first. */
  readonly snapc?: readonly number[];
  readonly pipelined?: true;
};

export interface Pool {
  /** In `Access.pools`. */
  readonly place: number;
  readonly name: string;
  /** How many it had when the run began. */
  readonly pgs: number;
  readonly isErasure: boolean;
  readonly parts: readonly ObjectPart[];
}

export function isRead({ value }: Pick<CephCall, "value">): boolean {
  return value[0]?.length === 3;
}

/** The numbers in an object's name choose its pool, so that the workload's objects are dealt out evenly. */
export function poolOf(key: string, pools: readonly Pool[]): Pool {
  const sum = (key.match(/\d{1,9}/g) ?? []).reduce((total, digits) => total + Number(digits), 0);
  return pools[sum % pools.length]!;
}
