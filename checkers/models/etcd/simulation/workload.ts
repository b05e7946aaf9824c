/** Requests to etcd, in the spelling of its robustness suite. Past reads and watches count back from the latest revision. */

import { type Dice, keyChooser, type Workload, type WorkloadSettings } from "../../../simulation/workload.ts";

export type Range = {
  readonly Start: string;
  readonly End?: string;
  readonly Limit?: number;
  readonly Revision?: number;
};
export type Write =
  | {
      readonly Type: "put-operation";
      readonly Put: { readonly Key: string; readonly Value: string; readonly LeaseID?: number };
    }
  | { readonly Type: "delete-operation"; readonly Delete: { readonly Key: string } };
export type Txn = {
  readonly Conditions?: readonly {
    readonly Key: string;
    readonly ExpectedVersion?: number;
  }[];
  readonly OperationsOnSuccess: readonly Write[];
  readonly OperationsOnFailure?: readonly { readonly Type: "range-operation"; readonly Range: Range }[];
};

export type EtcdCall =
  | { readonly f: "range"; readonly value: { readonly Range: Range } }
  | { readonly f: "txn"; readonly value: { readonly Txn: Txn } }
  | { readonly f: "leaseGrant"; readonly value: { readonly LeaseGrant: { readonly LeaseID: number } } }
  | { readonly f: "leaseRevoke"; readonly value: { readonly LeaseRevoke: { readonly LeaseID: number } } }
  | { readonly f: "compact"; readonly value: { readonly Compact: { readonly Revision: number } } }
  | {
      readonly f: "watch";
      readonly value: {
        readonly Watch: { readonly Key: string; readonly WithPrefix: boolean; readonly Revision: number };
      };
    };

const PREFIX = "k";
const ALL = { Start: PREFIX, End: "l" };
const MAX_LAG = 12;
const LEASE_SHARE = 0.03;
const COMPACTION_SHARE = 0.005;

export function etcdWorkload(random: Dice, settings: WorkloadSettings): Workload<EtcdCall> {
  const chooseKey = keyChooser(random, settings);
  const key = (): string => `${PREFIX}${chooseKey()}`;
  let [values, lease] = [0, 0];
  const put = (Key: string): Write => {
    const leased = lease > 0 && random.chance(LEASE_SHARE) && { LeaseID: lease };
    return { Type: "put-operation", Put: { Key, Value: String(++values), ...leased } };
  };
  const write = (Key: string): Write =>
    random.chance(0.15) ? { Type: "delete-operation", Delete: { Key } } : put(Key);

  function read(): EtcdCall {
    const [kind, Revision] = [random.below(10), -random.between(1, MAX_LAG)];
    if (kind < 2)
      return { f: "watch", value: { Watch: { Key: kind === 0 ? key() : PREFIX, WithPrefix: kind === 1, Revision } } };
    const Range = kind < 8 ? { Start: key() } : { ...ALL, Limit: random.between(1, 4) };
    return { f: "range", value: { Range: random.chance(0.2) ? { ...Range, Revision } : Range } };
  }

  function change(): EtcdCall {
    // No more than half the values have made a revision, so this is well in the past.
    if (random.chance(COMPACTION_SHARE)) return { f: "compact", value: { Compact: { Revision: 1 + (values >> 2) } } };
    if (random.chance(LEASE_SHARE)) {
      const revokes = lease > 0 && random.chance(0.5);
      return revokes
        ? { f: "leaseRevoke", value: { LeaseRevoke: { LeaseID: lease } } }
        : { f: "leaseGrant", value: { LeaseGrant: { LeaseID: ++lease } } };
    }
    const [Key, other, kind] = [key(), key(), random.below(4)];
    const OperationsOnSuccess = kind === 0 && other !== Key ? [write(Key), write(other)] : [write(Key)];
    const guard = kind === 1 && {
      Conditions: [{ Key, ExpectedVersion: random.below(3) }],
      OperationsOnFailure: [{ Type: "range-operation", Range: { Start: Key } } as const],
    };
    return { f: "txn", value: { Txn: { OperationsOnSuccess, ...guard } } };
  }

  return {
    next: () => (random.chance(settings.reads) ? read() : change()),
    readBack: () => [{ f: "range", value: { Range: ALL } }],
  };
}
