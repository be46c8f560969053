import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { validate } from "kubewire/schema";
import { findKind } from "kubewire/scheme";
import { toYaml } from "kubewire/yaml";
import { expandSources } from "../../../src/inputs/files.js";
import { parseManifests } from "../../../src/yaml/manifests.js";
import { sharedPath } from "../../support/shared.js";
import { race, report, wanted } from "../measure.js";
import { peerPath, peersFolder } from "../peers.js";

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

async function raceValidation(
  title: string,
  objects: any[],
  kinds: any[],
  models: any[],
  isWanted = (_kind: any) => true,
) {
  const accepts = (model: any) => {
    try {
      model.validate();
      return true;
    } catch {
      return false;
    }
  };
  // The peer does not default first, and so refuses some valid examples. Only those that both accept are timed.
  const usable = [...objects.keys()].filter(
    (index) => isWanted(kinds[index]) && accepts(new models[index](objects[index])),
  );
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
  report(`validate 5,000 ${title} (${usable.length} examples)`, figures);
}

const objectsIn = (...files: string[]): any[] =>
  files.flatMap((file) => parseManifests(readFileSync(file), file).map(({ value }) => value));

const hasRules = ({ schema }: any) => JSON.stringify(schema).includes("x-kubernetes-validations");

/** The command in a new process, on a folder of one manifest and then of 10,000. */
async function timeCommand(objects: any[], crdFiles: string[]) {
  const folder = resolve(".cache/bench/manifests");
  for (const count of [1, 10_000]) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    for (let index = 0; index < count; index++)
      writeFileSync(join(folder, `${index}.yaml`), toYaml(objects[index % objects.length]));
    const args = ["dist/src/cli/main.js", "validate", folder, ...(count > 1 ? ["--crd", ...crdFiles] : [])];
    const kubewire = () => execFileSync(process.execPath, args, { stdio: "ignore" });
    report(`kubewire validate on ${count} files`, await race(() => undefined, { kubewire }, { rounds: 3, warmups: 0 }));
  }
}

if (existsSync(sharedPath("crds"))) {
  const files = expandSources([sharedPath("crds")]);
  const isExample = (file: string) => /[\\/]examples[\\/]/.test(file);
  const commands = generators(files.filter((file) => !isExample(file)));
  if (wanted("generate"))
    report("generate the shared CRDs", await race(() => undefined, commands, { rounds: 3, warmups: 0 }));
  else for (const command of Object.values(commands)) command();
  if (wanted("validate")) {
    const examples = objectsIn(...files.filter(isExample)).filter(({ apiVersion, kind }) =>
      existsSync(join(theirs, apiVersion, `${kind}.ts`)),
    );
    const kinds = await kindsFor(examples, ours, ({ apiVersion }) => apiVersion);
    const models = await kindsFor(examples, theirs, ({ apiVersion, kind }) => `${apiVersion}/${kind}`);
    await raceValidation("custom objects", examples, kinds, models, (kind) => !hasRules(kind));
    await raceValidation("with CEL, which the peer skips", examples, kinds, models, hasRules);
    const builtIns = objectsIn("test/schema/manifests.yaml");
    const modelOf = ({ apiVersion, kind }: any) =>
      createRequire(`${peersFolder}/`)(`kubernetes-models/${apiVersion}/${kind}`)[kind];
    const builtInKinds = builtIns.map(({ apiVersion, kind }) => findKind(apiVersion, kind));
    await raceValidation("built-in objects", builtIns, builtInKinds, builtIns.map(modelOf));
    await timeCommand(
      [...builtIns, ...examples],
      files.filter((file) => !isExample(file)),
    );
  }
} else console.log("skipped: the shared CRDs are missing");
