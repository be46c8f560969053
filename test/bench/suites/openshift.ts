// Bindings from `kubewire api`, on lists of OpenShift's objects.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { openshiftFixtures, openshiftFolder } from "../../support/openshift.js";
import { cliPath, succeed } from "../../support/run.js";
import { race, report } from "../measure.js";

async function generateScheme(folder: string) {
  const [out, outfile] = [".cache/bench/openshift-bindings", resolve(".cache/bench/openshift-scheme.js")];
  await succeed(process.execPath, [cliPath, "api", folder, "--out", out]);
  await build({
    entryPoints: [`${out}/scheme.ts`],
    outfile,
    bundle: true,
    format: "esm",
    packages: "external",
    tsconfigRaw: {},
  });
  return import(pathToFileURL(outfile).href);
}

if (!openshiftFolder) console.log("skipped: set KUBEWIRE_OPENSHIFT to the folder of openshift/api");
else {
  const scheme = await generateScheme(openshiftFolder);
  const fixtures = openshiftFixtures();
  for (const kind of ["Route", "BuildConfig", "DeploymentConfig", "ImageStream"]) {
    const { json } = fixtures.find(({ name }) => name.endsWith(`.${kind}.full`))!;
    const { apiVersion, kind: _kind, ...item } = json;
    const listKind = scheme.findKind(apiVersion, `${kind}List`);
    // Names and UIDs differ, as in a cluster. The other strings recur, which favours our string table.
    function makeInput(round: number) {
      const items = Array.from({ length: 1000 }, (_, index) => ({
        ...item,
        metadata: { ...item.metadata, name: `object-${round}-${index}`, uid: crypto.randomUUID() },
      }));
      return { protobuf: listKind.toProtobuf({ items }), json: Buffer.from(listKind.toJson({ items })) };
    }
    const times = await race(makeInput, {
      kubewire: (input) => listKind.fromProtobuf(input.protobuf),
      "JSON.parse": (input) => JSON.parse(input.json.toString()),
    });
    report(`decode 1000 ${kind}s`, times);
  }
}
