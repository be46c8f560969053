import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect } from "kubewire/client";
import { offlineClient } from "kubewire/controller";
import { parseYaml, toYaml } from "kubewire/yaml";
import { createOperator } from "./operator.js";

const { values } = parseArgs({
  options: {
    namespace: { type: "string" },
    host: { type: "string" },
    port: { type: "string", default: "9443" },
    "probe-port": { type: "string", default: "8081" },
    // With an image, the program prints its manifests and does not run.
    "manifests-for": { type: "string" },
    url: { type: "string" },
  },
});
const { namespace, host, url, "manifests-for": image } = values;
const probes = { host, port: Number(values["probe-port"]) };
const options = { webhooks: { host, port: Number(values.port) }, health: probes, metrics: probes };

if (image === undefined) {
  await createOperator(await connect({ namespace }), options).run();
} else {
  const manager = createOperator(await offlineClient({ namespace: namespace ?? "playlist-system" }), options);
  const documents = parseYaml(await readFile(new URL("playlist.crd.yaml", import.meta.url), "utf8"));
  process.stdout.write(
    toYaml(...manager.manifests({ image, url, crds: documents.filter(CustomResourceDefinition.is) })),
  );
}
