/**
 * Loads a user's own model. That runs their code, so only the command line and the library come here, and never with
 * a name from a request: the registry, which the service uses, knows no paths.
 */

import { customModel } from "../checkers/models/linearizable/models.ts";
import type { CustomModel } from "../checkers/models/linearizable/spec/custom.ts";
import type { Model } from "../checkers/models/model.ts";
import { AlibiError, messageOf } from "../histories/errors.ts";
import { brief } from "../histories/json.ts";

export interface LocalModel {
  readonly entry: Model;
  /** The module's `file:` URL, by which other threads load it. A model without one runs on this thread. */
  readonly url?: string;
}

const OPTIONAL_FUNCTIONS = ["isReadOnly", "hash", "equal", "describe", "show", "whyIllegal"] as const;

/** Takes a model, or the module whose default export it is. */
export async function localModel(source: object): Promise<LocalModel> {
  if (!(source instanceof URL)) return { entry: entryOf(source) };
  if (source.protocol !== "file:")
    throw new AlibiError("usage", `a model must be a local file, not ${brief(source.href)}`);
  const module: { default?: unknown } = await import(source.href).catch((error: unknown) => {
    const missing = (error as { url?: string } | null)?.url === source.href;
    const why = missing ? "there is no such file" : messageOf(error);
    throw new AlibiError("bad-model", `cannot load the model ${brief(source.pathname, 200)}: ${why}`);
  });
  return { entry: entryOf(module.default), url: source.href };
}

function entryOf(candidate: unknown): Model {
  const fault = faultOf(candidate);
  if (fault) throw new AlibiError("bad-model", `the model ${fault}`);
  return customModel(candidate as CustomModel);
}

function faultOf(candidate: unknown): string | undefined {
  if (typeof candidate !== "object" || candidate === null) return "must be an object, and a module's default export";
  const model = candidate as Partial<CustomModel>;
  if (typeof model.name !== "string" || model.name === "") return "needs a name";
  if (!("initial" in model)) return "needs an initial state";
  if (typeof model.step !== "function") return "needs a step function";
  const stray = OPTIONAL_FUNCTIONS.find((name) => model[name] !== undefined && typeof model[name] !== "function");
  if (stray) return `must have a function as its ${stray}`;
  return !model.hash === !model.equal ? undefined : "needs both hash and equal, or neither";
}
