/** A user's program that imports only the recorder. */

import { openRecorder } from "alibi-checker/recorder";

const recorder = await openRecorder({ server: process.env.ALIBI_SERVER, run: { model: "register" } });
const client = recorder.client();
await client.call({ f: "write", value: 1 }, async () => {});
await client.call({ f: "read" }, async () => 1);
const { verdict } = await recorder.seal();
console.log(verdict);

// @ts-expect-error: types that had decayed to `any` would let this through.
verdict satisfies number;
