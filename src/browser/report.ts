/** The script of a report that stands alone. All but its timeline can be read without it. */

import { listenToProofs, mountProofs } from "./proofs.ts";
import { mountTimelines } from "./timeline.ts";

listenToProofs();
mountProofs(document);
mountTimelines(document);
