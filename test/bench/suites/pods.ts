import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect as dial, createServer, type AddressInfo, type Server } from "node:net";
import { Readable, Writable } from "node:stream";
import { connect } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { startCluster } from "../../support/cluster.js";
import { nodeArgs, startNode } from "../../support/node.js";
import { has } from "../../support/requirements.js";
import { race, report, wanted } from "../measure.js";
import { loadPeer } from "../peers.js";

if (!has("goPrograms")) {
  console.log("skipped: test-node is not built; see CONTRIBUTING.md");
  process.exit();
}

const size = 200 * 2 ** 20;
const rounds = { rounds: 7, warmups: 1 };
const block = Buffer.alloc(2 ** 16);

function* blocks() {
  for (let sent = 0; sent < size; sent += block.length) yield block;
}

function check(count: number) {
  if (count !== size) throw new Error(`${count} bytes arrived, not ${size}`);
}

async function lengthOf(chunks: AsyncIterable<Uint8Array>) {
  let length = 0;
  for await (const chunk of chunks) length += chunk.length;
  return length;
}

async function portOf(server: Server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return (server.address() as AddressInfo).port;
}

const cluster = await startCluster({ apiServerArgs: nodeArgs });
const node = await startNode(cluster, "box");
try {
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  const pods = client.resource(Pod);
  const peer = await loadPeer("@kubernetes/client-node");
  const peerConfig = peer && new peer.KubeConfig();
  peerConfig?.loadFromFile(cluster.kubeconfig);
  const withPeer = <T>(contestant: T) => (peer ? { "client-node": contestant } : {});

  async function peerExec(command: string[], onOutput: (chunk: Buffer) => void, stdin: Readable | null = null) {
    const stdout = new Writable({ write: (chunk, _, done) => (onOutput(chunk), done()) });
    await new Promise((resolve, reject) =>
      new peer.Exec(peerConfig)
        .exec("default", "box", "app", command, stdout, null, stdin, false, resolve)
        .catch(reject),
    );
  }

  if (wanted("output")) {
    const command = ["head", "-c", `${size}`, "/dev/zero"];
    const contestants = {
      kubewire: async () => check(await lengthOf((await pods.exec("box", command)).stdout)),
      ...withPeer(async () => {
        let length = 0;
        await peerExec(command, (chunk) => (length += chunk.length));
        check(length);
      }),
    };
    report("exec: 200 MiB of output", await race(() => {}, contestants, rounds));
  }

  if (wanted("input")) {
    const contestants = {
      kubewire: async () =>
        check(Number((await pods.run("box", ["wc", "-c"], { input: Readable.from(blocks()) })).stdout)),
      ...withPeer(async () => {
        let output = "";
        await peerExec(["wc", "-c"], (chunk) => (output += chunk), Readable.from(blocks()));
        check(Number(output));
      }),
    };
    report("exec: 200 MiB of input", await race(() => {}, contestants, rounds));
  }

  if (wanted("command")) {
    const contestants = { kubewire: () => pods.run("box", ["true"]), ...withPeer(() => peerExec(["true"], () => {})) };
    report("exec: one short command", await race(() => {}, contestants, { rounds: 31 }));
  }

  if (wanted("port-forward")) {
    const port = await portOf(createServer((socket) => Readable.from(blocks()).pipe(socket)));
    const tunnel = await pods.portForward("box", port);
    const peerListener = createServer(async (socket) => {
      const webSocket = await new peer.PortForward(peerConfig).portForward(
        "default",
        "box",
        [port],
        socket,
        null,
        socket,
      );
      webSocket.on("close", () => socket.end());
    });
    const through = (localPort: number) => async () => check(await lengthOf(dial(localPort, "127.0.0.1")));
    const contestants = { kubewire: through(tunnel.port), ...withPeer(through(await portOf(peerListener))) };
    report("port-forward: 200 MiB from the pod", await race(() => {}, contestants, rounds));
  }

  if (wanted("memory")) {
    /** In a new process: its peak, and what it had before the transfer. */
    function memoryOf(transfer: string) {
      const script = `
        const [{ connect }, { Pod }] = await Promise.all([import("kubewire/client"), import("kubewire/core/v1")]);
        const { setTimeout: sleep } = await import("node:timers/promises");
        const pods = (await connect({ kubeconfig: ${JSON.stringify(cluster.kubeconfig)} })).resource(Pod);
        await pods.run("box", ["true"]);
        const before = process.memoryUsage.rss();
        let peak = 0;
        setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5).unref();
        ${transfer}
        console.log(JSON.stringify([peak, before]));`;
      const output = execFileSync(process.execPath, ["--input-type=module", "--eval", script], { encoding: "utf8" });
      const [peak, before] = JSON.parse(output).map((bytes: number) => bytes / 1e6);
      return { growth: peak - before, "whole process": peak };
    }
    const slowReader = `
      let count = 0;
      for await (const chunk of (await pods.exec("box", ["head", "-c", "1G", "/dev/zero"])).stdout)
        if (++count % 16 === 0) await sleep(5);`;
    const slowCommand = `
      async function* input() {
        for (let count = 0; count < 2 ** 14; count++) yield new Uint8Array(2 ** 16);
      }
      const script = "while [ $(head -c 1M | wc -c) != 0 ]; do sleep 0.005; done";
      await pods.run("box", ["sh", "-c", script], { input: input() });`;
    report("exec: 1 GiB to a slow reader", memoryOf(slowReader), "MB");
    report("exec: 1 GiB to a slow command", memoryOf(slowCommand), "MB");
  }
  await client.close();
} finally {
  node.stop();
  await cluster.stop();
}
