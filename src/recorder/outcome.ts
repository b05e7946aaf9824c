/** How an operation ended. Only the user can say that an error is a definite failure; every other is `info`. */

import { messageOf } from "../../histories/errors.ts";

export type Outcome<Result> =
  { readonly type: "ok"; readonly value: Result } | { readonly type: "fail" | "info"; readonly error: unknown };

/** The values of `error.code` or `error.errno` that prove an operation had no effect, or a test of the error. */
export type FailOn = readonly (string | number)[] | ((error: unknown) => boolean);

/** Throw this from an action that certainly had no effect. */
export class DefiniteFailure extends Error {
  override readonly name: string = "DefiniteFailure";
}

/** Throw this from a `cas` that the store refused because it held another value. The check holds it to that. */
export class Mismatch extends DefiniteFailure {
  override readonly name = "Mismatch";

  constructor() {
    super("mismatch");
  }
}

class FailureBeforeEffect extends DefiniteFailure {}

/** Runs a step that cannot make the operation take effect, such as connecting. Any error in it is a `fail`. */
export async function beforeEffect<Result>(step: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    throw error instanceof DefiniteFailure ? error : new FailureBeforeEffect(messageOf(error), { cause: error });
  }
}

export function isDefinite(error: unknown, failOn: FailOn): boolean {
  if (error instanceof DefiniteFailure) return true;
  if (typeof failOn === "function") return failOn(error) === true;
  const { code, errno } = Object(error);
  return failOn.includes(code) || failOn.includes(errno);
}

const MAX_ERROR_LENGTH = 500;

/** `error` is the code where there is one. */
export function errorFields(error: unknown): { error: string; message?: string } {
  const { code } = originOf(error);
  const message = messageOf(error).slice(0, MAX_ERROR_LENGTH).toWellFormed();
  return typeof code === "string" ? { error: code, message } : { error: message };
}

/**
 * Models such as RADOS take the `error` of a `fail` for the store's answer to the operation. One from an earlier step is
 * marked, or else a missing socket would read as a missing object.
 */
export function failureFields(error: unknown): { error: string; message?: string } {
  const fields = errorFields(error);
  const isEarly = error instanceof FailureBeforeEffect || originOf(error).syscall === "connect";
  return isEarly ? { ...fields, error: `no effect: ${fields.error}` } : fields;
}

function originOf(error: unknown): { readonly code?: unknown; readonly syscall?: unknown } {
  return Object(error instanceof DefiniteFailure ? error.cause : error);
}
