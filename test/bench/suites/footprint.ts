import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleForBrowser, gzippedKilobytes } from "../../support/bundle.js";
import { generateTsProto } from "../../support/peer-codecs.js";
import { ensurePeerCodecs, peerCodecsFolder } from "../codec-peers.js";
import { median, race, report } from "../measure.js";

ensurePeerCodecs();
const core = "k8s.io/api/core/v1";

for (const kind of ["Pod", "ConfigMap"]) {
  const size = async (program: string) => gzippedKilobytes(await bundleForBrowser(program));
  const sizes = {
    kubewire: await size(`export { ${kind} } from "kubewire/core/v1";`),
    "ts-proto": await size(`export { ${kind} } from "${peerCodecsFolder}/ts-proto/${core}/generated.ts";`),
    "protobuf-es": await size(
      `export { ${kind}Schema } from "${peerCodecsFolder}/protobuf-es/${core}/generated_pb.js"; export { fromBinary, toBinary, fromJson, toJson } from "@bufbuild/protobuf";`,
    ),
  };
  report(`${kind}: minified and gzipped`, sizes, "kB");
}

const modules = {
  kubewire: "kubewire/core/v1",
  "ts-proto, prebundled": pathToFileURL(`${peerCodecsFolder}/ts-proto/${core}/generated.mjs`).href,
  "protobuf-es": pathToFileURL(`${peerCodecsFolder}/protobuf-es/${core}/generated_pb.js`).href,
  protobufjs: pathToFileURL(`${peerCodecsFolder}/protobufjs/static.js`).href,
};
const importTime = (specifier: string) => {
  const script = `const start = performance.now(); await import(${JSON.stringify(specifier)}); console.log(performance.now() - start);`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" }));
};
const rounds = Array.from({ length: 15 }, () => Object.values(modules).map(importTime));
report(
  "import core/v1",
  Object.fromEntries(Object.keys(modules).map((name, index) => [name, median(rounds.map((round) => round[index]))])),
);

const scratch = mkdtempSync(join(tmpdir(), "kubewire-bench-"));
const emptyProject = () => {
  const folder = mkdtempSync(join(scratch, "round-"));
  for (const facts of ["protos", "swagger"]) symlinkSync(resolve(facts), join(folder, facts));
  return folder;
};
const generators = {
  kubewire: (cwd: string) =>
    execFileSync(resolve("node_modules/.bin/tsx"), [resolve("scripts/codegen.ts")], { cwd, stdio: "ignore" }),
  "ts-proto": (folder: string) => generateTsProto(join(folder, "ts-proto")),
};
report("codegen, into an empty folder", await race(emptyProject, generators, { rounds: 3, warmups: 1 }));
rmSync(scratch, { recursive: true });
