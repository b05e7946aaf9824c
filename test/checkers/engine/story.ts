/**
 * One operation for each part between commas: `F VALUE [fail|info] [ERROR] [@NODE]`, which begins and ends before the
 * next, or `!F [TARGET]` for the nemesis. `<` in front leaves an operation open, and `>` ends it.
 */
export function story(text) {
  const events = [];
  const open = [];
  for (const [process, part] of text.split(", ").entries()) {
    const [words, node] = part.split(" @");
    const [head, spelt, type = "ok", error] = words.split(" ");
    if (head === ">") events.push(open.pop());
    else if (head[0] === "!") {
      events.push({ process: "nemesis", type: "info", f: head.slice(1), value: spelt ? { target: spelt } : null });
    } else {
      const [f, value] = [head.replace("<", ""), JSON.parse(spelt)];
      const common = { process, f, ...(node && { node }) };
      const end = { ...common, type, value, ...(error && { error }) };
      events.push({ ...common, type: "invoke", value: f === "read" ? null : value });
      if (head[0] === "<") open.push(end);
      else events.push(end);
    }
  }
  return events;
}

export const times = (count, text) => Array.from({ length: count }, (_, i) => text.replaceAll("#", i + 1)).join(", ");
export const append = (value, rest = "") => `txn [["append","x",${value}]]${rest}`;
export const reads = (...list) => `txn [["r","x",[${list}]]]`;
