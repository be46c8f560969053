import { parseArgs } from "node:util";
import { offlineClient } from "kubewire/controller";
import { toYaml } from "kubewire/yaml";
import { createOperator } from "./operator.js";
import { crd } from "./site.js";

const { values } = parseArgs({
  options: {
    image: { type: "string", default: "site-operator:latest" },
    namespace: { type: "string", default: "site-operator-system" },
    url: { type: "string" },
    "crd-only": { type: "boolean" },
  },
});
const { image, namespace, url } = values;

const manager = createOperator(await offlineClient({ namespace }));
const objects = values["crd-only"] ? [crd] : manager.manifests({ image, crds: [crd], url });
process.stdout.write(toYaml(...objects));
