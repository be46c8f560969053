import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { $, minimist } from "zx";
import { emit } from "../src/generator/emit/index.js";
import { kubernetesModel } from "../src/generator/model/kubernetes.js";
import { releaseFacts } from "../src/generator/pipeline.js";
import { loadFacts, loadLock } from "../src/generator/stored-facts.js";
import { writeOutput } from "../src/generator/write.js";
import { compile } from "./compile.js";
import { pinnedSource, recipe } from "./recipe.js";

// Usage: package [--out DIR] [--no-descriptions]
const options = minimist(process.argv.slice(2), { string: ["out"], default: { out: ".", descriptions: true } });

await recipe(async () => {
  const facts = options["descriptions"]
    ? await releaseFacts(pinnedSource, { protos: loadLock("protos"), swagger: loadLock("swagger") })
    : loadFacts(".", pinnedSource.release);

  // Upstream's prose goes into a copy, never into the checkout's out/.
  mkdirSync(".cache", { recursive: true });
  const staging = mkdtempSync(".cache/package-");
  try {
    for (const path of [
      "src",
      "examples/starter",
      "out/kubernetes.binpb",
      "protos",
      "swagger",
      "tsconfig.json",
      "tsconfig.build.json",
      "README.md",
      "CHANGELOG.md",
      "LICENSE",
      "NOTICE",
    ]) {
      cpSync(path, join(staging, path), { recursive: true });
    }
    const {
      scripts: _scripts,
      devDependencies: _tools,
      ...manifest
    } = JSON.parse(readFileSync("package.json", "utf8"));
    writeFileSync(join(staging, "package.json"), JSON.stringify(manifest, null, 2));
    writeOutput(join(staging, "out"), emit(kubernetesModel(facts), { isPackage: true }));
    await compile(staging);
    const destination = resolve(options["out"]);
    mkdirSync(destination, { recursive: true });
    const name = await $({ cwd: staging })`npm pack --silent --pack-destination ${destination}`;
    return join(destination, name.valueOf());
  } finally {
    rmSync(staging, { recursive: true });
  }
});
