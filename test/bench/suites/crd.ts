import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { validate } from "kubewire/schema";
import { expandSources } from "../../../src/inputs/files.js";
import { parseManifests } from "../../../src/core/yaml/manifests.js";
import { sharedPath } from "../../support/shared.js";
import { race, report } from "../measure.js";
import { peerPath, peersFolder } from "../peers.js";

const only = new RegExp(process.env.BENCH_ONLY ?? "");
// Each output goes where its imports resolve.
const ours = resolve(".cache/bench/crd");
const theirs = join(peersFolder, "node_modules/.cache/crd");

/** Each command as a user runs it: a new process, writing into an empty folder. */
function generators(files: string[]) {
  const run =
    (out: string, ...args: string[]) =>
    () => {
      rmSync(out, { recursive: true, force: true });
      execFileSync(process.execPath, [...args, out], { stdio: "ignore" });
    };
  const peer = join(dirname(peerPath("@kubernetes-models/crd-generate")), "../bin/crd-generate.js");
  return {
    kubewire: run(ours, "dist/src/cli/main.js", "crd", ...files, "--out"),
    "crd-generate": run(theirs, peer, "--input", ...files, "--output"),
  };
}

/** Imports a generated module for each object, and gives the export that is named after its kind. */
async function kindsFor(objects: any[], out: string, moduleOf: (object: any) => string) {
  const lines = objects.map((each, index) => `import { ${each.kind} as kind${index} } from "./${moduleOf(each)}";`);
  writeFileSync(
    join(out, "entry.ts"),
    `${lines.join("\n")}\nexport default [${objects.map((_, index) => `kind${index}`)}];`,
  );
  const outfile = join(out, "bundle.mjs");
  buildSync({
    entryPoints: [join(out, "entry.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
  });
  return (await import(pathToFileURL(outfile).href)).default;
}

async function raceValidation(objects: any[]) {
  const kinds = await kindsFor(objects, ours, ({ apiVersion }) => apiVersion);
  const models = await kindsFor(objects, theirs, ({ apiVersion, kind }) => `${apiVersion}/${kind}`);
  const accepts = (model: any) => {
    try {
      model.validate();
      return true;
    } catch {
      return false;
    }
  };
  // The peer does not default first, and so refuses some valid examples. Only those that both accept are timed.
  const usable = [...objects.keys()].filter((index) => accepts(new models[index](objects[index])));
  const makeInput = (round: number) =>
    Array.from({ length: 5000 }, (_, count) => {
      const index = usable[count % usable.length];
      const object = JSON.parse(
        JSON.stringify({ ...objects[index], metadata: { ...objects[index].metadata, name: `n${round}-${count}` } }),
      );
      return { object, kind: kinds[index], Model: models[index], model: new models[index](object) };
    });
  const figures = await race(makeInput, {
    kubewire(input) {
      for (const { kind, object } of input)
        if (validate(kind, object).issues.length > 0) throw new Error(`refused a ${kind.kind}`);
    },
    "kubernetes-models new + validate()": (input) => input.forEach(({ Model, object }) => new Model(object).validate()),
    "validate() alone": (input) => input.forEach(({ model }) => model.validate()),
  });
  report(`validate 5,000 objects (${usable.length} of ${objects.length} examples)`, figures);
}

if (existsSync(sharedPath("crds"))) {
  const files = expandSources([sharedPath("crds")]);
  const isExample = (file: string) => /[\\/]examples[\\/]/.test(file);
  const commands = generators(files.filter((file) => !isExample(file)));
  if (only.test("generate"))
    report("generate the shared CRDs", await race(() => undefined, commands, { rounds: 3, warmups: 0 }));
  else for (const command of Object.values(commands)) command();
  if (only.test("validate")) {
    const objects: any[] = files
      .filter(isExample)
      .flatMap((file) => parseManifests(readFileSync(file), file).map(({ value }) => value));
    await raceValidation(objects.filter(({ apiVersion, kind }) => existsSync(join(theirs, apiVersion, `${kind}.ts`))));
  }
} else console.log("skipped: the shared CRDs are missing");
