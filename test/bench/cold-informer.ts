// One informer in a new process. Usage: cold-informer whole|selected [relist]. It prints what go-peer prints, and more.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { podSummary } from "./workloads.js";

const [form, relists] = process.argv.slice(2);
const used = () => (
  globalThis.gc!(),
  globalThis.gc!(),
  process.memoryUsage().heapUsed + process.memoryUsage().external
);
const client = await connect();
const [before, delays] = [used(), monitorEventLoopDelay({ resolution: 5 })];
let peak = 0;
if (relists) {
  delays.enable();
  setInterval(() => (peak = Math.max(peak, process.memoryUsage().heapUsed)), 20).unref();
}

const start = performance.now();
const pods = client.resource(Pod, { allNamespaces: true });
const informer = createInformer<any>(form === "selected" ? pods.select(podSummary) : pods, { onError() {} });
const relisted = new Promise((resolve) => informer.on("delete", resolve));
informer.on("add", () => {});
await informer.start();
const ms = performance.now() - start;
if (relists) await relisted.then(() => sleep(500));
const stallMs = delays.max / 1e6;
await informer.stop();
await client.close();
console.log(
  JSON.stringify({ ms, megabytes: (used() - before) / 1e6, pods: informer.size, stallMs, peakMegabytes: peak / 1e6 }),
);
