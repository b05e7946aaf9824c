/** `--model` as the path of the user's own model. */

import { pathToFileURL } from "node:url";
import { type LocalModel, localModel } from "../../workers/custom-model.ts";

/** No model in the registry has a slash or a dot in its name. */
export function isModelPath(name: string | undefined): name is string {
  return name !== undefined && /[/\\]|\.[cm]?[jt]s$/i.test(name);
}

/** Loads what `--model` names if that is a file. */
export async function modelAtPath(name: string | undefined): Promise<LocalModel | undefined> {
  return isModelPath(name) ? localModel(pathToFileURL(name)) : undefined;
}
