import { createHash, randomBytes } from "node:crypto";
import { createReadStream, existsSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect as dial, createServer } from "node:net";
import { join } from "node:path";
import { PassThrough, pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, connect, ConnectionError, type RemoteProcess } from "kubewire/client";
import { Node, Pod } from "kubewire/core/v1";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { startNode } from "../support/node.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { runSource } from "../support/run.js";
import { shown } from "./home.js";
import { addPod, cluster, kubectl, namespace, node, podsAs, usePod } from "./pod.js";
import { collect, controlHeartbeats, failure, listen, recordRequests, serve } from "./support.js";

const sh = (script: string, ...args: string[]) => ["sh", "-c", script, "sh", ...args];

/** Reads a process's output until it holds `expected`. */
async function readUntil({ stdout }: RemoteProcess, expected: string) {
  let seen = "";
  for await (const chunk of stdout.values({ preventCancel: true })) {
    if ((seen += Buffer.from(chunk)).includes(expected)) return seen;
  }
  throw new Error(`the output ended as ${JSON.stringify(seen)}`);
}

async function behindProxy() {
  const proxy = await startProxy(cluster.port);
  onTestFinished(() => proxy.stop());
  return { proxy, ...(await podsAs({ server: proxy.url })) };
}

describe.runIf(has("cluster", "goPrograms"))("commands in a pod", () => {
  usePod();

  test.each<[string[], string | undefined]>([
    [sh("echo out; echo err >&2"), undefined],
    [sh("printf '\\357\\273\\277żółw 🐢'; exit 42"), undefined],
    [["printf", "[%s]", "", "a b", "$HOME;`id`", "&command=x", "%2F+#?", "-n", "line\nbreak", "🐢"], undefined],
    [["cat"], undefined],
    [["wc", "-c"], ""],
    [sh("cat; exit 3"), "żółw\r\n".repeat(100_000)],
  ])("run gives what kubectl gives: %#", async (command, input) => {
    const { pods } = await podsAs();
    const theirs = await kubectl(["exec", ...(input === undefined ? [] : ["-i"]), "box", "--", ...command], input);
    expect(await pods.run("box", command, { container: "app", input })).toEqual({
      exitCode: theirs.code,
      stdout: theirs.stdout,
      stderr: theirs.stderr.replace(/command terminated with exit code \d+\n$/, ""),
    });
  });

  test("input may be bytes or a stream, and a source that fails is the command's failure", async () => {
    const { pods } = await podsAs();
    const bytes = randomBytes(5_000_000);
    const digest = createHash("sha256").update(bytes).digest("hex");
    async function* pieces(fails = false) {
      yield* [bytes.subarray(0, 10), bytes.subarray(10)];
      if (fails) throw new Error("unreadable");
    }
    for (const input of [bytes, new Blob([bytes]).stream(), pieces()])
      expect((await pods.run("box", ["sha256sum"], { input })).stdout).toContain(digest);
    for (const input of [pieces(true), (ReadableStream as any).from(pieces(true))])
      await expect(pods.run("box", ["sha256sum"], { input })).rejects.toThrow("unreadable");
  });

  test("a command may end without reading its input", async () => {
    const { pods } = await podsAs();
    const input = new Uint8Array(30_000_000).fill(97);
    for (let round = 0; round < 5; round++)
      expect(await pods.run("box", sh("head -c 2; exit 4"), { input })).toMatchObject({ exitCode: 4, stdout: "aa" });
  });

  test("an input that fails at any moment rejects the call, and never the process", async () => {
    const { pods } = await podsAs();
    const absent = () => createReadStream(join(cluster.folder, "absent"));
    expect(await failure(pods.run("box", ["cat"], { input: absent() }))).toMatchObject({ code: "ENOENT" });
    await expect(pods.run("a/b", ["cat"], { input: absent() })).rejects.toThrow("the name");

    const marker = join(cluster.folder, "started");
    const broken = new PassThrough().destroy(new Error("broken"));
    await expect(pods.run("box", ["touch", marker], { input: broken })).rejects.toThrow("broken");
    const late = new PassThrough();
    expect((await failure(pods.run("absent", ["cat"], { input: late }))).code).toBe(404);
    late.destroy(new Error("late"));
    const locked = new Blob(["a"]).stream();
    locked.getReader();
    await expect(pods.run("box", ["cat"], { input: locked })).rejects.toThrow("being read elsewhere");
    expect(existsSync(marker)).toBe(false);
  });

  test("the exit code 0 is not believed if much input is unread, since a relay before the node can lose the true one", async () => {
    const { pods, client } = await podsAs();
    const relay = createServer((socket) => pipeline(socket, dial(node.port, "127.0.0.1"), socket, () => {}));
    const status = {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: await listen(relay) } },
    };
    const nodeName = `${namespace}-relayed`;
    await client.resource(Node).create({ metadata: { name: nodeName }, status });
    await addPod({ name: "relayed" }, { nodeName, containers: [{ name: "app", image: "none" }] });
    // More than the buffers on the way to the node can hold, which is what lets the client see that it is unread.
    const input = new Uint8Array(100_000_000);
    for (let round = 0; round < 5; round++) {
      const outcome = await pods.run("relayed", sh("exit 4"), { input }).then(
        ({ exitCode }) => exitCode,
        ({ name }) => name,
      );
      expect([4, "ConnectionError", "ApiError"]).toContain(outcome);
    }
    await expect(pods.run("box", ["true"], { input })).rejects.toThrow("the exit code is unknown");
    expect((await pods.run("box", ["true"], { input: input.subarray(0, 1_000_000) })).exitCode).toBe(0);
    for (const size of [2 ** 20, 3_000_000]) {
      const result = await pods.run("relayed", sh(`head -c ${size} >/dev/null`), { input: input.subarray(0, size) });
      expect(result.exitCode).toBe(0);
    }
  });

  test("a pod's default container is the one that kubectl picks", async () => {
    const containers = ["proxy", "app"].map((name) => ({ name, image: "none" }));
    const defaultIs = (name: string) => ({ "kubectl.kubernetes.io/default-container": name });
    await addPod({ name: "pair", annotations: defaultIs("app") }, { containers });
    await addPod({ name: "misnamed", annotations: defaultIs("gone") }, { containers });
    await addPod({ name: "unmarked" }, { containers });
    const { requests, wrapFetch } = recordRequests();
    const { pods } = await podsAs({ wrapFetch });
    const lastContainer = () => requests.at(-1)!.url.searchParams.get("container");
    const file = join(cluster.folder, "copied");
    writeFileSync(file, "a");
    for (const call of [
      () => pods.run("pair", ["cat"], { input: "a" }),
      async () => (await pods.attach("pair")).exited,
      () => pods.copyTo("pair", file, `${file}-to`),
      () => pods.copyFrom("pair", file, `${file}-from`),
      // The test node has no logs.
      async () => expect((await failure(collect(pods.logLines("pair")))).code).toBe(404),
    ]) {
      await call();
      expect(lastContainer()).toBe("app");
    }
    expect((await kubectl(["exec", "-v=7", "pair", "--", "true"])).stderr).toContain("container=app");
    await pods.run("pair", ["true"], { container: "proxy" });
    expect(lastContainer()).toBe("proxy");
    for (const name of ["misnamed", "unmarked"])
      await expect(pods.run(name, ["true"])).rejects.toThrow("a container name must be specified");
  });

  test("attach has a terminal if the container has one, as with kubectl", async () => {
    await addPod({ name: "console" }, { containers: [{ name: "app", image: "none", stdin: true, tty: true }] });
    const { requests, wrapFetch } = recordRequests();
    const { pods, warnings } = await podsAs({ wrapFetch });
    const lastQuery = () => Object.fromEntries(requests.at(-1)!.url.searchParams);
    const main = await pods.attach("console", { stdin: true });
    expect(lastQuery()).toMatchObject({ tty: "true", stderr: "false" });
    main.resize({ columns: 80, rows: 24 });
    await main.stdin.getWriter().write("hello\n\x04");
    expect(await text(main.stdout)).toContain("hello\r\n");

    const plain = await pods.attach("box", { tty: true });
    expect(lastQuery()).toMatchObject({ tty: "false", stderr: "true" });
    plain.resize({ columns: 80, rows: 24 });
    expect(await plain.exited).toBe(0);
    expect(warnings).toEqual([expect.stringContaining("has no terminal")]);
  });

  test("a refusal is an ApiError with the server's message, and holds no credential", async () => {
    const [{ pods }, nobody] = [await podsAs(), await podsAs({ token: "nobody-token" })];
    await pods.create({ metadata: { name: "homeless" }, spec: { containers: [{ name: "a", image: "none" }] } });
    const errors = [
      await failure(pods.run("absent", ["true"])),
      await failure(nobody.pods.exec("box", ["true", "PASSWORD"])),
      await failure(pods.attach("box", { container: "other" })),
      await failure(pods.run("homeless", ["true"])),
      await failure(pods.run("box", ["/absent"])),
    ];
    expect(errors.map((error) => [error instanceof ApiError && error.code, error.message])).toEqual([
      [404, expect.stringContaining('pods "absent" not found')],
      [403, expect.stringContaining('User "nobody" cannot')],
      [400, expect.stringContaining("container other is not valid")],
      [400, expect.stringContaining("does not have a host")],
      [500, expect.stringContaining("no such file")],
    ]);
    expect(shown(errors)).not.toMatch(new RegExp(`nobody-token|PASSWORD|${cluster.token}`));
  });

  test("a terminal is resized, and closing its input ends the shell", async () => {
    const { pods } = await podsAs();
    const shell = await pods.exec("box", ["sh"], { stdin: true, tty: true });
    const writer = shell.stdin.getWriter();
    for (const [columns, rows] of [
      [80, 24],
      [132, 50],
    ]) {
      shell.resize({ columns, rows });
      await writer.write(`until stty size | grep -q ${columns}; do sleep 0.05; done; stty size >&2\n`);
      expect(await readUntil(shell, `${rows} ${columns}\r\n`)).toContain("stty size");
    }
    await writer.write("(exit 7)\n");
    await writer.close();
    expect([await shell.exited, await text(shell.stderr)]).toEqual([7, ""]);
  });

  test("attach reaches the main process, as with kubectl", async () => {
    const main = await (await podsAs()).pods.attach("box", { stdin: true });
    await new Blob(["hello\n"]).stream().pipeTo(main.stdin);
    const theirs = await kubectl(["attach", "-qi", "box"], "hello\n");
    expect([await text(main.stdout), await main.exited]).toEqual([theirs.stdout, theirs.code]);
    expect(theirs.stdout).toBe("hello\n");
  });

  test.each([false, true])("a dropped connection or a lost node is an error (stdin: %s)", async (stdin) => {
    const { proxy, pods } = await behindProxy();
    const node = await startNode(cluster, `doomed-${stdin}`, namespace);
    onTestFinished(node.stop);
    for (const drop of [proxy.cut, node.stop]) {
      const process = await pods.exec(`doomed-${stdin}`, sh("while echo going; do sleep 0.1; done"), { stdin });
      await readUntil(process, "going");
      drop();
      expect(await failure(process.exited)).toBeInstanceOf(ConnectionError);
      expect(await failure(text(process.stdout))).toBeInstanceOf(ConnectionError);
    }
  });

  test("a signal, close, a time-out and a closed client each end a command and free its connection", async () => {
    const { proxy, pods, client } = await behindProxy();
    const controller = new AbortController();
    const [aborted, closed, orphaned] = await Promise.all(
      [{ signal: controller.signal }, {}, {}].map((options) => pods.exec("box", ["cat"], { stdin: true, ...options })),
    );
    controller.abort("enough");
    closed.close();
    expect(await failure(aborted.exited)).toBe("enough");
    await expect(closed.exited).rejects.toThrow("closed by the program");
    await expect(closed.stdin.getWriter().write("late")).rejects.toThrow("closed by the program");
    expect(await failure(pods.run("box", ["sleep", "3"], { timeoutMs: 200 }))).toMatchObject({ code: "ETIMEDOUT" });
    await expect(pods.run("box", ["head", "-c", "3000000", "/dev/zero"], { maxOutputBytes: 1000 })).rejects.toThrow(
      "more than 1000 bytes",
    );
    await expect.poll(proxy.openConnections, patiently).toBe(1);
    await client.close();
    await expect(orphaned.exited).rejects.toThrow("the client is closed");
    await expect.poll(proxy.openConnections, patiently).toBe(0);
  });

  test("a quiet command is pinged and lives on, and a dead connection is found", async () => {
    const pass = controlHeartbeats();
    const { proxy, pods } = await behindProxy();
    const cat = await pods.exec("box", ["cat"], { stdin: true });
    const writer = cat.stdin.getWriter();
    for (let round = 0; round < 7; round++) {
      const before = proxy.bytesSent();
      await pass(15);
      while (proxy.bytesSent() === before) await pass(5);
      await writer.write(`${round}\n`);
      await readUntil(cat, `${round}\n`);
    }
    proxy.stall();
    await pass(75);
    expect(await failure(cat.exited)).toMatchObject({ name: "ConnectionError", code: "ETIMEDOUT" });
  });

  test("a reader that waits holds the command up, and a command that waits holds the writer up", async () => {
    const pass = controlHeartbeats();
    const { pods } = await podsAs();
    const [done, go] = ["done", "go"].map((name) => join(cluster.folder, name));
    const size = 128 * 2 ** 20;
    const source = await pods.exec("box", sh(`head -c ${size} /dev/zero; touch "$1"`, done));
    const sink = await pods.exec("box", sh('until [ -e "$1" ]; do sleep 0.05; done; wc -c', go), { stdin: true });
    let written = 0;
    async function* megabytes() {
      for (; written < size; written += 2 ** 20) yield new Uint8Array(2 ** 20);
    }
    const writing = (ReadableStream as any).from(megabytes()).pipeTo(sink.stdin);
    for (let before = -1; before !== written; await sleep(300)) before = written;
    // Neither kind of waiting is taken for a dead connection.
    await pass(90);
    expect([existsSync(done), written < size]).toEqual([false, true]);
    writeFileSync(go, "");
    let received = 0;
    for await (const chunk of source.stdout) received += chunk.length;
    await writing;
    expect([received, Number(await text(sink.stdout))]).toEqual([size, size]);
    expect([await source.exited, await sink.exited]).toEqual([0, 0]);
  });

  test("a cancelled stream holds nothing up", async () => {
    const process = await (await podsAs()).pods.exec("box", sh("head -c 20000000 /dev/zero >&2; echo end"));
    await process.stderr.cancel();
    expect([await text(process.stdout), await process.exited]).toEqual(["end\n", 0]);
  });

  test("a handshake has the client's proxy, TLS settings, impersonation, token renewal and wrapFetch", async () => {
    const tunnels: unknown[] = [];
    const proxy = createHttpServer().on("connect", ({ headers }, socket) => {
      tunnels.push(headers["proxy-authorization"]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, dial(cluster.port, "127.0.0.1"), socket, () => {});
    });
    const tokens = ["revoked", cluster.token];
    const { requests, wrapFetch } = recordRequests();
    const { pods } = await podsAs({
      server: "https://api.localhost:1",
      proxyUrl: `http://me:word@127.0.0.1:${await listen(proxy)}`,
      tls: { caFile: cluster.caFile, serverName: "kubernetes" },
      token: () => tokens.shift()!,
      impersonate: { user: "józef", groups: ["other", "system:masters"] },
      wrapFetch,
    });
    expect((await pods.run("box", ["echo", "hi"])).stdout).toBe("hi\n");
    expect([tunnels, requests.length]).toEqual([[1, 2].map(() => `Basic ${btoa("me:word")}`), 2]);
    const lowly = await podsAs({ impersonate: { user: "józef" } });
    await expect(lowly.pods.run("box", ["true"])).rejects.toThrow('User "józef" cannot');
    const misnamed = await podsAs({ tls: { caFile: cluster.caFile, serverName: "other.test" } });
    expect((await failure(misnamed.pods.run("box", ["true"]))).code).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
  });

  test("a program exits once its commands have ended", async () => {
    const program = join(cluster.folder, "program.mts");
    writeFileSync(
      program,
      `import { connect } from "kubewire/client";
      import { Pod } from "kubewire/core/v1";
      const pods = (await connect({ kubeconfig: ${JSON.stringify(cluster.kubeconfig)}, namespace: "${namespace}" })).resource(Pod);
      await pods.get("box");
      await pods.run("absent", ["true"]).catch(() => {});
      await (await pods.exec("box", ["echo", "unread"], { stdin: true })).exited;
      await (await pods.portForward("box", 1)).close();
      console.log((await pods.run("box", ["cat"], { input: "a" })).stdout);
      setTimeout(() => console.log("still alive"), 10_000).unref();`,
    );
    expect(await runSource(program, [])).toMatchObject({ code: 0, stdout: "a\n", stderr: "" });
  });
});

describe("commands on a loopback server", () => {
  const podsAt = async (server: string, more = {}) => (await connect({ server, ...more })).resource(Pod);

  test("a handshake that may have started the command is not repeated", async () => {
    let handshakes = 0;
    const server = createHttpServer().on("upgrade", (_, socket) =>
      handshakes++ ? socket.end("HTTP/1.1 503 Busy\r\n\r\n") : socket.destroy(),
    );
    const pods = await podsAt(`http://127.0.0.1:${await listen(server)}`);
    expect(await failure(pods.run("a", ["true"]))).toBeInstanceOf(ConnectionError);
    expect([(await failure(pods.run("a", ["true"]))).code, handshakes]).toEqual([503, 2]);
    await expect((await podsAt(await serve((_, reply) => reply.end()))).run("a", ["true"])).rejects.toThrow(
      "not a WebSocket",
    );
  });

  test("a server that cannot end standard input is an error, also behind a forwarding proxy", async () => {
    const server = createHttpServer();
    const urls: unknown[] = [];
    new WebSocketServer({ server, handleProtocols: () => "v4.channel.k8s.io" }).on("connection", (_, { url }) =>
      urls.push(url),
    );
    const pods = await podsAt("http://127.0.0.1:1", { proxyUrl: `http://127.0.0.1:${await listen(server)}` });
    await expect(pods.run("a", ["cat"], { input: "a" })).rejects.toThrow("cannot end standard input");
    expect(urls).toEqual([expect.stringMatching("^http://127.0.0.1:1/api/v1/namespaces/default/pods/a/exec")]);
  });

  test("bad input is refused before any request", async () => {
    const pods = await podsAt("http://127.0.0.1:1");
    for (const command of ["ls -l", [], [""], ["ls", 1], undefined] as any[])
      await expect(pods.run("a", command)).rejects.toThrow("array of strings");
    await expect(pods.run("a", ["echo", "a\0b"])).rejects.toThrow("NUL");
    await expect(pods.run("a/../b", ["true"])).rejects.toThrow("the name");
    await expect(pods.run("a", ["true"], { input: 1 as any })).rejects.toThrow("the input must be");
    await expect(pods.portForward("a", 70_000)).rejects.toThrow("1 to 65535");
    await expect(pods.copyFrom("a", "", "b")).rejects.toThrow("not empty");
    await expect((await podsAt("http://127.0.0.1:1", { fetch })).run("a", ["true"])).rejects.toThrow("use wrapFetch");
  });
});
