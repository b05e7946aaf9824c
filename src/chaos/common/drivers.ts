/** Drivers are optional packages, loaded only by the subject that needs one. */

import { AlibiError, messageOf } from "../../../histories/errors.ts";

export async function loadDriver<Driver>(name: string, load: () => Promise<Driver>): Promise<Driver> {
  try {
    return await load();
  } catch (error) {
    const advice = `run "npm install ${name}" where Alibi is installed`;
    throw new AlibiError("not-installed", `the driver ${name} cannot be loaded; ${advice} (${messageOf(error)})`);
  }
}
