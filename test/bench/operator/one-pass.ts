// Usage: one-pass NAMESPACE N. Runs the operator until it has reconciled N objects, and prints what go-peer prints.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { addSiteController, quietLogger } from "./site.js";

const [namespace, count] = process.argv.slice(2);

function heapMegabytes() {
  globalThis.gc!();
  globalThis.gc!();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1e6;
}

let [requests, writes] = [0, 0];
const client = await connect({
  wrapFetch: (next) => (url, init) => {
    requests++;
    if (init.method !== "GET") writes++;
    return next(url, init);
  },
});

const [before, start] = [heapMegabytes(), performance.now()];
const manager = createManager(client, { name: "sites", namespace, leaderElection: false, logger: quietLogger });
const reconciled = new Set<string>();
await new Promise<void>((resolve, reject) => {
  addSiteController(manager, 1, (key) => {
    if (reconciled.add(key).size === Number(count)) resolve();
  });
  manager.run().catch(reject);
});
const ms = performance.now() - start;

// Requests that later events set off still count, so wait until there are no more.
for (let counted = 0; counted < requests; await sleep(300)) counted = requests;
const residentMegabytes = process.memoryUsage.rss() / 1e6;
console.log(JSON.stringify({ ms, requests, writes, megabytes: heapMegabytes() - before, residentMegabytes }));
process.exit();
