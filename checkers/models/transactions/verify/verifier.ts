/** Re-checks a transactional anomaly: that the report's levels forbid its type, and that its witness shows that type. */

import { brief } from "../../../../histories/json.ts";
import { type Claim, demand, demandKind, type Fields, type Source, type Verifier } from "../../../verify/claims.ts";
import { isCaseOf, isTransactional, parseType, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { forbids, levelNamed } from "../spec/levels.ts";
import { typeWithGap } from "../spec/monotone.ts";
import { verifyCases } from "./cases.ts";
import { verifyCommitOrders } from "./commit-order.ts";
import { verifyCore } from "./core.ts";
import { verifyCycle, verifyRefutation } from "./cycles.ts";
import { verifyRead } from "./reads.ts";
import { Transactions } from "./transactions.ts";

export function transactionVerifier(source: Source, areLists: boolean): Verifier {
  const txns = new Transactions(source, areLists);
  return {
    anomaly: (claim, levels) => verifyIsolation(txns, claim, levels),
    certificate(proofs) {
      verifyCommitOrders(txns, proofs);
      return txns.activity();
    },
  };
}

function verifyIsolation(txns: Transactions, claim: Claim, levels: Fields): void {
  const { options, operations } = txns.source.input;
  demand(isTransactional(claim.type), `${brief(claim.type)} is no anomaly of transactions`);
  const type = parseType(claim.type);
  const needed = operations.gap >= 0 ? typeWithGap(claim.type, txns.isPlain) : type;
  const breaks = (level: string): boolean => forbids(levelNamed(level).level, needed);
  const { consistencyModels = [], anomalies = [] } = options;
  const isForbidden = consistencyModels.some(breaks) || anomalies.some((name) => isCaseOf(needed, parseType(name)));
  demand(isForbidden, `none of ${brief([...consistencyModels, ...anomalies])} forbids ${claim.type}`);
  for (const [level, verdict] of Object.entries(levels)) {
    demand(verdict === "invalid" || !breaks(level), `${level} forbids it, but is given as ${brief(verdict)}`);
  }
  const inRealTime = { ...type, order: REAL_TIME_ORDER } as const;
  txns.ignoresLater =
    txns.source.isLive &&
    !txns.areLists &&
    consistencyModels.some((name) => forbids(levelNamed(name).level, inRealTime));

  const { kind } = claim.witness;
  if (kind === "read") verifyRead(txns, claim);
  else if (kind === "refutation") verifyRefutation(txns, claim, type);
  else if (kind === "cases") verifyCases(txns, claim, type);
  else if (kind === "core") verifyCore(txns, claim, type);
  else {
    demandKind(claim, "cycle");
    verifyCycle(txns, claim, type);
  }
}
