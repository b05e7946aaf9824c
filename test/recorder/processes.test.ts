import { recorderScenarios } from "./scenarios.ts";

recorderScenarios([process.execPath, "test/recorder/programs/clients.mjs"]);
