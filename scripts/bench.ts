import { existsSync, readdirSync } from "node:fs";
import { cpus } from "node:os";
import { build } from "esbuild";
import { $, minimist } from "zx";
import { installTools } from "./install-tools.js";
import { tools } from "./tools.js";

// Usage: bench [SUITE...] [--node 24|current] [--only PATTERN] [--no-build]
const options = minimist(process.argv.slice(2), { string: ["node", "only"], default: { build: true } });
const suites: string[] =
  options._.length > 0 ? options._ : readdirSync("test/bench/suites").map((file) => file.replace(/\.ts$/, ""));
const run = $({ stdio: "inherit", env: { ...process.env, BENCH_ONLY: options["only"] ?? "" } });

await installTools("node24", "apiServer", "streamingEtcd");
if (!existsSync("test/bench/peers/node_modules")) await run`npm ci --prefix test/bench/peers`;
if (options["build"]) await run`npm run --silent build`;

// Without the project's tsconfig, "kubewire" resolves to the built package, as it does for users.
await build({
  entryPoints: suites.map((suite) => `test/bench/suites/${suite}.ts`),
  outdir: ".cache/bench",
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});

for (const [name, node] of [
  ["24", tools.node24()],
  ["current", process.execPath],
]) {
  if (!node || (options["node"] && options["node"] !== name)) continue;
  console.log(`\n# Node ${(await $`${node} --version`).valueOf()}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  for (const suite of suites) {
    console.log(`\n## ${suite}`);
    await run`${node} --expose-gc --max-old-space-size=8192 .cache/bench/${suite}.js`;
  }
}
