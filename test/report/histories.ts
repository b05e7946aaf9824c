/** Histories for the tests of pages, with and without a browser. */

/** Would break out of text, an attribute, a title, a style, a script, a comment or CDATA, and holds what XML cannot. */
export const HOSTILE = `"'></title></svg></style></script>]]>--><img src=x onerror="window.pwned=1">&amp;\u0000\u001b[2J\u202e\uffff\ud800`;
/** Survives being cut to fit a label. */
export const SHORT = `"><u id=z>&lt;\u0007`;

/** Operations that run one after another, a millisecond an event. An event with a `type` stands alone. */
export function inTurn(...operations) {
  return operations
    .flatMap(({ asked, ...operation }) =>
      operation.type
        ? [operation]
        : [
            { ...operation, type: "invoke", ...(asked !== undefined && { value: asked }) },
            { ...operation, type: "ok" },
          ],
    )
    .map((event, i) => ({ ...event, time: i * 1e6 }));
}

export function staleRead(text = "a") {
  const common = { key: text, node: text };
  return inTurn(
    { ...common, process: text, f: "write", value: text },
    { process: "nemesis", type: "info", f: "kill", value: { target: text } },
    { ...common, process: 1, f: "write", value: 2 },
    { process: "nemesis", type: "info", f: text },
    { ...common, process: 2, type: "invoke", f: "write", value: [text] },
    { ...common, process: 2, type: "fail", f: "write", error: text },
    { ...common, process: 1, f: "read", asked: null, value: text },
  );
}

/** Each transaction reads the key that the next appends to, and misses the append. */
export function ring(length, text = "k") {
  const transactions = Array.from({ length }, (_, i) => ({
    process: `${text}${i}`,
    node: text,
    f: "txn",
    value: [
      ["r", `${text}${(i + 1) % length}`, null],
      ["append", `${text}${i}`, text],
    ],
  }));
  return inTurn(...["invoke", "ok"].flatMap((type) => transactions.map((one) => ({ ...one, type }))));
}

/** Either order of the two writes of x is contradicted by a reader that saw both writers. */
export function noWriteOrder(x = "x") {
  const txn = (process, steps) => ({
    process,
    type: "ok",
    f: "txn",
    value: steps.split(" ").map(([f, key, value]) => [f, key === "x" ? x : key, Number(value)]),
  });
  return [txn(0, "wx1 wa1"), txn(1, "wx2 wb1"), txn(2, "rx1 rb1"), txn(3, "rx2 ra1")];
}

export function removedKeyReturns(text = "k") {
  const common = { process: 0, f: "op", key: text };
  return inTurn(
    { ...common, value: [["omap-set", { [text]: text }]] },
    { ...common, value: [["omap-rm", [text]]] },
    { ...common, asked: [["omap-get", {}]], value: [["omap-get", {}, { entries: [[text, text]], more: false }]] },
  );
}
