import { connect } from "kubewire/client";
import { createOperator } from "./operator.js";

// A cluster cannot call webhooks on your own machine, so `--dev` opens no port.
const isDev = process.argv.includes("--dev");
const forDev = { webhooks: false, health: undefined, metrics: undefined, logLevel: "debug" } as const;

await createOperator(await connect(), isDev ? forDev : {}).run();
