import { $ } from "zx";
import { requirements } from "../test/support/requirements.js";
import { installTools } from "./install-tools.js";

await installTools("apiServer", "streamingEtcd", "deno");
const { ok } = await $({ stdio: "inherit", nothrow: true, preferLocal: true })`vitest run ${process.argv.slice(2)}`;

const unmet = Object.values(requirements).filter((requirement) => !requirement.met());
for (const { suites, remedy } of unmet) console.error(`Skipped: ${suites}. To run them, ${remedy}.`);
const skipFails = unmet.length > 0 && Boolean(process.env["CI"]);
if (skipFails) console.error("In CI a skip is a failure.");
process.exitCode = ok && !skipFails ? 0 : 1;
