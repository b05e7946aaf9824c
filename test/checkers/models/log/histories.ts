import { Random } from "../../../../src/simulator/random.ts";

export const OFFSETS = 6;

/**
 * A few sends and polls of one key, by clients that take turns at random. Each consumer begins by rewinding. The answers
 * come from a log with gaps, and are wrong with the chance `tamper`.
 */
export function logHistory(seed, tamper) {
  const random = new Random(seed);
  const log = [];
  const events = [];
  const open = new Map();
  const places = new Map();
  let [values, next, turns] = [0, 0, 0];
  const isWrong = () => random.chance(tamper);

  function send(value) {
    const type = random.pick(["ok", "ok", "ok", "info", "fail"]);
    const offset = isWrong() ? random.below(OFFSETS) : next;
    const isStored = type === "info" ? random.chance(0.5) : (type === "ok") !== isWrong();
    if (isStored) log.push([next, value]);
    next = Math.min(OFFSETS - 1, next + (next < 2 ? random.between(1, 2) : 1));
    return { type, value: [["send", "k", type === "ok" ? [offset, value] : value]] };
  }

  function poll(process) {
    const from = Math.max(0, places.get(process) + (isWrong() ? random.pick([-1, 1]) : 0));
    const records = log.slice(from, from + random.between(1, 3));
    if (records.length > 0) places.set(process, from + records.length);
    const isFinal = random.chance(0.3) && (from + records.length >= log.length || isWrong());
    const shown = records.map(([offset, value]) => [offset, random.chance(tamper / 3) ? random.below(4) : value]);
    return { type: "ok", value: [["poll", { k: shown }]], ...(isFinal && { "final?": true }) };
  }

  while (turns++ < 22) {
    const process = random.below(3);
    const call = open.get(process);
    if (call) {
      open.delete(process);
      if (call.f === "assign") places.set(process, 0);
      const answer = call.f === "send" ? send(call.value[0][2]) : call.f === "poll" ? poll(process) : { type: "ok" };
      events.push({ ...call, ...answer });
    } else {
      const asked =
        values < 4 && random.chance(0.5)
          ? { f: "send", value: [["send", "k", values++]] }
          : places.has(process)
            ? { f: "poll", value: [["poll"]] }
            : { f: "assign", value: ["k"], "seek-to-beginning?": true };
      open.set(process, { process, type: "invoke", ...asked });
      events.push(open.get(process));
    }
  }
  return events;
}
