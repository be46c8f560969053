// Usage: bench [SUITE...] [--only PATTERN] [--node 24|current] [--no-save] [--no-build] [--report-only]
// docs/performance.md explains the options.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { $, minimist } from "zx";
import { writePageAndChart } from "./bench-report/page.js";
import { readResults, storeRows, type Row } from "./bench-report/results.js";
import { installTools } from "./install-tools.js";
import { tools, toolsFolder } from "./tools.js";

const options = minimist(process.argv.slice(2), {
  string: ["node", "only"],
  boolean: ["build", "save", "report-only"],
  default: { build: true, save: true, node: "24", only: "" },
  unknown: (argument) => !argument.startsWith("-") || fail(`there is no option ${argument}`),
});
const allSuites = readdirSync("test/bench/suites").map((file) => file.replace(/\.ts$/, ""));
const suites: string[] = options._.length > 0 ? options._ : allSuites;
const resultsFolder = "test/bench/results";
const rowsFile = resolve(".cache/bench/rows.jsonl");
const run = $({ stdio: "inherit", env: { ...process.env, BENCH_ONLY: options["only"], BENCH_ROWS: rowsFile } });

function fail(message: string): never {
  console.error(`error: ${message}`);
  process.exit(1);
}

async function prepare(): Promise<void> {
  await installTools("node24", "apiServer", "streamingEtcd");
  if (!existsSync("test/bench/peers/node_modules")) await run`npm ci --prefix test/bench/peers`;
  if (options["build"]) {
    await run`npm run --silent build`;
    const { ok } = await run`test/go/build ${join(toolsFolder, "go")}`.nothrow();
    if (!ok && tools.goPeer()) fail("the Go programs are out of date, and could not be built again");
    if (!ok) console.error("The Go programs could not be built, so the cases that need them are left out");
  }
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
}

/** A suite that fails does not stop the others, and keeps the stored rows of the cases that it did not reach. */
async function runSuites(node: string, isSaved: boolean): Promise<string[]> {
  const machine = `Node ${(await $`${node} --version`).valueOf().slice(1)} on ${cpus().length} cores of ${cpus()[0]?.model}`;
  console.log(`\n# ${machine}`);
  const failed: string[] = [];
  for (const suite of suites) {
    console.log(`\n## ${suite}`);
    writeFileSync(rowsFile, "");
    const { ok, duration } =
      await run`${node} --expose-gc --max-old-space-size=8192 .cache/bench/${suite}.js`.nothrow();
    console.log(`${suite} ${ok ? "took" : "failed after"} ${Math.round(duration / 1000)} s`);
    if (!ok) failed.push(suite);
    const lines = readFileSync(rowsFile, "utf8").split("\n").filter(Boolean);
    const rows = lines.map((line): Row => ({ ...(JSON.parse(line) as Row), machine }));
    if (isSaved) storeRows(resultsFolder, suite, rows, ok && !options["only"] ? "all" : "some");
  }
  return failed;
}

for (const suite of suites) if (!allSuites.includes(suite)) fail(`${suite} is not one of ${allSuites.join(", ")}`);
if (!["24", "current"].includes(options["node"])) fail("--node must be 24 or current");

if (options["report-only"]) writePageAndChart(readResults(resultsFolder));
else {
  await prepare();
  const node24 = options["node"] === "24" ? tools.node24() : undefined;
  // The published figures are all from one major release of Node.
  const isSaved = Boolean(options["save"] && node24);
  const failed = await runSuites(node24 ?? process.execPath, isSaved);
  if (isSaved) writePageAndChart(readResults(resultsFolder));
  if (failed.length > 0) fail(`these suites failed: ${failed.join(", ")}`);
}
