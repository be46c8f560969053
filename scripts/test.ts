import { $ } from "zx";
import { requirements } from "../test/support/requirements.js";
import { installTools } from "./install-tools.js";
import { tools } from "./tools.js";

await installTools("apiServer", "streamingEtcd", "deno", "newestNode");
await $({ stdio: "inherit" })`npm run --silent build`;
const run = $({ stdio: "inherit", nothrow: true });
const [vitest, filters, newestNode] = ["node_modules/vitest/vitest.mjs", process.argv.slice(2), tools.newestNode()];
const results = [await run`${process.execPath} ${vitest} run ${filters}`];
// Node's TLS and HTTP change between releases.
if (newestNode && filters.length === 0) results.push(await run`${newestNode} ${vitest} run test/client/`);

const unmet = Object.values(requirements).filter((requirement) => !requirement.met());
for (const { suites, remedy } of unmet) console.error(`Skipped: ${suites}. To run them, ${remedy}.`);
const skipFails = unmet.length > 0 && Boolean(process.env["CI"]);
if (skipFails) console.error("In CI a skip is a failure.");
process.exitCode = results.every(({ ok }) => ok) && !skipFails ? 0 : 1;
