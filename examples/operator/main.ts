import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { connect } from "kubewire/client";
import { startOperator } from "./operator.js";

const { values } = parseArgs({
  options: {
    host: { type: "string", default: "127.0.0.1" },
    port: { type: "string", default: "8443" },
    cert: { type: "string", default: "tls.crt" },
    key: { type: "string", default: "tls.key" },
    "index-namespace": { type: "string", default: "playlist-system" },
  },
});

const stop = await startOperator(await connect(), {
  host: values.host,
  port: Number(values.port),
  cert: await readFile(values.cert, "utf8"),
  key: await readFile(values.key, "utf8"),
  indexNamespace: values["index-namespace"],
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, stop);
console.log("The operator is running.");
