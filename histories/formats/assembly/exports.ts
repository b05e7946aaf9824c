/** What every scanner gives ../scanned.ts. */

export { atomBytes, atomCount, intern, kinds, scratchFor, starts } from "./atoms";
export {
  currentLine,
  done,
  doneLine,
  eventCount,
  f,
  fieldsAt,
  index,
  keyAt,
  line,
  nanos,
  open,
  process,
  seconds,
  setIndex,
  setTime,
  type,
  valueAt,
} from "./events";
export { push, tape, top } from "./tape";
