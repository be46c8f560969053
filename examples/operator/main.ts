import { parseArgs } from "node:util";
import { connect } from "kubewire/client";
import { toYaml } from "kubewire/yaml";
import { createOperator } from "./operator.js";

const { values } = parseArgs({
  options: {
    namespace: { type: "string", default: "playlist-system" },
    host: { type: "string", default: "127.0.0.1" },
    port: { type: "string", default: "8443" },
    cert: { type: "string", default: "tls.crt" },
    key: { type: "string", default: "tls.key" },
    "probe-port": { type: "string" },
    "print-rbac": { type: "boolean" },
  },
});
const { namespace, host } = values;
const probes = values["probe-port"] === undefined ? undefined : { host, port: Number(values["probe-port"]) };

const manager = createOperator(await connect({ namespace }), {
  webhooks: { host, port: Number(values.port), certFile: values.cert, keyFile: values.key },
  health: probes,
  metrics: probes,
});
if (values["print-rbac"]) process.stdout.write(toYaml(...manager.rbac()));
else await manager.run();
