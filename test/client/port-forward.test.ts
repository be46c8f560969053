import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as dial, createServer, type Socket } from "node:net";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { freePort } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { cluster, namespace, podsAs, usePod } from "./pod.js";
import { controlTimeouts, failure, listen, serve } from "./support.js";

const open = (port: number) => dial(port, "127.0.0.1");

/** A port of the pod. */
const service = (handle: (socket: Socket) => void) => listen(createServer(handle));

describe.runIf(has("cluster", "goPrograms"))("port-forward", () => {
  usePod();

  test("serves many connections at once, each with its own bytes", async () => {
    const waiting: Socket[] = [];
    // Nothing is answered until all are open.
    const port = await service((socket) => waiting.push(socket) === 30 && waiting.forEach((each) => each.pipe(each)));
    const tunnel = await (await podsAs()).pods.portForward("box", port);
    const results = Array.from({ length: 30 }, async () => {
      const [sent, socket, chunks] = [randomBytes(200_000), open(tunnel.port), [] as Buffer[]];
      socket.write(sent);
      for await (const chunk of socket) if (chunks.push(chunk) && Buffer.concat(chunks).length >= sent.length) break;
      return Buffer.concat(chunks).equals(sent);
    });
    expect(new Set(await Promise.all(results))).toEqual(new Set([true]));
  });

  test("carries HTTP on the chosen local port, also for a client that ends its side first", async () => {
    const origin = await serve(({ url }, reply) => reply.end(`asked ${url}`));
    const { pods, warnings } = await podsAs();
    const localPort = await freePort();
    expect((await pods.portForward("box", Number(new URL(origin).port), { localPort })).port).toBe(localPort);
    expect(await (await fetch(`http://127.0.0.1:${localPort}/a`)).text()).toBe("asked /a");
    expect(await text(open(localPort).end("GET /b HTTP/1.0\r\n\r\n"))).toMatch(/asked \/b$/);
    await expect(pods.portForward("box", 80, { localPort })).rejects.toThrow(`127.0.0.1:${localPort}: EADDRINUSE`);
    expect(warnings).toEqual([]);
  });

  test("a client gets the same bytes as through kubectl", async () => {
    const greeting = randomBytes(1_000_000);
    const port = await service((socket) => socket.once("data", (asked) => socket.end(asked)).write(greeting));
    const flags = [
      `--kubeconfig=${cluster.kubeconfig}`,
      `--cache-dir=${cluster.folder}/kubectl`,
      `--namespace=${namespace}`,
      "--address=127.0.0.1",
    ];
    const kubectl = spawn(tools.kubectl()!, [...flags, "port-forward", "box", `:${port}`]);
    onTestFinished(() => void kubectl.kill());
    const theirs = Number(/:(\d+)/.exec(`${await once(kubectl.stdout, "data")}`)![1]);
    for (const localPort of [theirs, (await (await podsAs()).pods.portForward("box", port)).port]) {
      const socket = open(localPort);
      socket.write("?");
      expect((await buffer(socket)).equals(Buffer.concat([greeting, Buffer.from("?")]))).toBe(true);
    }
  });

  /** Skips the wait for the pod's answer, which starts at a moment that a test cannot see. */
  async function skippingSilence<T>(skip: (seconds: number) => void, work: Promise<T>) {
    const timer = setInterval(skip, 20, 2);
    return work.finally(() => clearInterval(timer));
  }

  test("the pod gets all of an upload, and then its end", async () => {
    const skip = controlTimeouts();
    const [sent, chunks] = [randomBytes(5_000_000), [] as Buffer[]];
    let podSide: Socket;
    const port = await service((socket) => (podSide = socket).on("data", (chunk) => chunks.push(chunk)));
    const { pods, warnings } = await podsAs();
    open((await pods.portForward("box", port)).port)
      .on("error", () => {})
      .end(sent);
    while (chunks.reduce((size, chunk) => size + chunk.length, 0) < sent.length) await sleep(10);
    await skippingSilence(skip, once(podSide!, "close"));
    expect(Buffer.concat(chunks).equals(sent)).toBe(true);
    expect(warnings).toEqual([]);
  });

  test("a client that has ended its side is reset if the pod's answer is late, and never gets a clean end", async () => {
    const skip = controlTimeouts();
    const port = await listen(createServer({ allowHalfOpen: true }, (socket) => socket.resume().write("a")));
    const socket = open((await (await podsAs()).pods.portForward("box", port)).port).end("?");
    await once(socket, "readable");
    expect(await skippingSilence(skip, failure(text(socket)))).toMatchObject({ code: "ECONNRESET" });
  });

  test("a connection that fails is reset and reported, and the next one works", async () => {
    const proxy = await startProxy(cluster.port);
    onTestFinished(() => proxy.stop());
    const { pods, warnings } = await podsAs({ server: proxy.url });
    const port = await freePort();
    const tunnel = await pods.portForward("box", port);
    expect(await failure(text(open(tunnel.port)))).toMatchObject({ code: "ECONNRESET" });
    expect(warnings).toEqual([expect.stringContaining("connection refused")]);

    const server = createServer((socket) => socket.on("error", () => {}).write("hello")).listen(port, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const dropped = open(tunnel.port);
    await once(dropped, "readable");
    proxy.cut();
    expect(await failure(text(dropped))).toMatchObject({ code: "ECONNRESET" });
    const last = open(tunnel.port).on("error", () => {});
    expect([`${await once(last, "data")}`, warnings.length]).toEqual(["hello", 2]);
    await Promise.all([tunnel.close(), failure(once(last, "close"))]);
    expect(await failure(text(open(tunnel.port)))).toMatchObject({ code: "ECONNREFUSED" });
    await expect.poll(proxy.openConnections, patiently).toBe(0);
  });

  test("a side that does not read holds the other up", async () => {
    const size = 128 * 2 ** 20;
    const sent = { up: 0, down: 0 };
    function* megabytes(way: "up" | "down") {
      for (; sent[way] < size; sent[way] += 2 ** 20) yield Buffer.alloc(2 ** 20);
    }
    const port = await service((socket) => Readable.from(megabytes("down"), { objectMode: false }).pipe(socket));
    const socket = open((await (await podsAs()).pods.portForward("box", port)).port).on("error", () => {});
    Readable.from(megabytes("up"), { objectMode: false }).pipe(socket);
    await expect.poll(() => Math.min(sent.up, sent.down), patiently).toBeGreaterThan(0);
    for (let before = -1; before !== sent.up + sent.down; await sleep(300)) before = sent.up + sent.down;
    expect(Math.max(sent.up, sent.down)).toBeLessThan(size);
    socket.destroy();
  });

  test("a refusal comes at once, and a signal or a closed client stops the listener", async () => {
    const [{ pods, client }, nobody] = [await podsAs(), await podsAs({ token: "nobody-token" })];
    expect(await failure(pods.portForward("absent", 80))).toMatchObject({ name: "ApiError", code: 404 });
    expect(await failure(nobody.pods.portForward("box", 80))).toMatchObject({ name: "ApiError", code: 403 });
    expect(await failure(pods.portForward("db-upgrade-0", 80))).toMatchObject({ code: 404 });
    expect(await failure(nobody.pods.portForward("db-upgrade-0", 80))).toMatchObject({ code: 403 });
    await pods.create({ metadata: { name: "upgrade" }, spec: { containers: [{ name: "a", image: "none" }] } });
    await expect(pods.portForward("upgrade", 80)).rejects.toThrow("does not have a host");
    const controller = new AbortController();
    const tunnels = [await pods.portForward("box", 1, controller), await pods.portForward("box", 1)];
    for (const [index, stop] of [() => controller.abort(), () => client.close()].entries()) {
      await stop();
      expect(await failure(text(open(tunnels[index].port)))).toMatchObject({ code: "ECONNREFUSED" });
      await tunnels[index].close();
    }
  });
});
