import { existsSync } from "node:fs";
import { $ } from "zx";
import { requirements } from "../test/support/requirements.js";
import { installTools } from "./install-tools.js";
import { sharedFolder } from "./tools.js";

await installTools("apiServer", "streamingEtcd", "deno");
const { ok } = await $({ stdio: "inherit", nothrow: true, preferLocal: true })`vitest run ${process.argv.slice(2)}`;

const unmet = Object.values(requirements).filter((requirement) => !requirement.met());
for (const { suites, remedy } of unmet) console.error(`Skipped: ${suites}. To run them, ${remedy}.`);

// A plain clone has no reference material, so CI allows those skips there, and no others.
const allowed = existsSync(sharedFolder) ? [] : [requirements.upstream, requirements.shared];
const skipFails = Boolean(process.env["CI"]) && unmet.some((requirement) => !allowed.includes(requirement));
if (skipFails) console.error("In CI a skip is a failure.");
process.exitCode = ok && !skipFails ? 0 : 1;
