/** The built-in specifications. */

export { counter } from "./counter.ts";
export { kv } from "./kv.ts";
export { multiRegister } from "./multi-register.ts";
export { mutex } from "./mutex.ts";
export { fifoQueue } from "./queue.ts";
export { casRegister, register } from "./register.ts";
