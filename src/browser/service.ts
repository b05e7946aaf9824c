/** The script of the service's pages. */

import { listenToActions } from "./actions.ts";
import { followParts, refresh } from "./parts.ts";
import { listenToProofs } from "./proofs.ts";
import { listenToSession } from "./session.ts";

listenToProofs();
listenToSession(refresh);
listenToActions();
void followParts();
