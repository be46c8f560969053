// Node's TLS and HTTP change between releases, so CI runs the client's suites on the newest Node too.
import { $ } from "zx";
import { installTools } from "./install-tools.js";
import { tools } from "./tools.js";

await installTools("newestNode");
const node = tools.newestNode();
if (!node) throw new Error("The newest Node is not installed. Put micromamba on the PATH.");
const { ok } = await $({ stdio: "inherit", nothrow: true })`${node} node_modules/vitest/vitest.mjs run test/client/`;
process.exitCode = ok ? 0 : 1;
