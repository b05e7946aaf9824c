import { test } from "vitest";
import { follow, SYSTEM_PAGES } from "../docs/examples.ts";
import { sharedService } from "../recorder/rig.ts";
import { PYTHON_ENV, requireProgram } from "./programs.ts";

requireProgram("python3");
requireProgram("curl");
requireProgram("go", "golang-go", "version");
const theService = sharedService();

test.each(SYSTEM_PAGES)("the examples of %s do what it shows", (page) => follow(page, theService, PYTHON_ENV));
