// Wherever client-go connects, we connect. kubectl reads the same kubeconfig and has to agree.
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer, type Server } from "node:https";
import { connect as dial, createServer as createTcpServer, Socket } from "node:net";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { connect } from "kubewire/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tools } from "../../scripts/tools.js";
import { download } from "../../src/net/download.js";
import { has } from "../support/requirements.js";
import { run, runSource } from "../support/run.js";
import {
  base64,
  execVersion,
  home,
  installPlugin,
  kubeconfigOf,
  save,
  shown,
  skipMinutes,
  useScratchHome,
} from "./home.js";
import { controlTimeouts, failure, listen, makeCertificate, serve } from "./support.js";

useScratchHome();

const echo = (request: any, reply: any) => reply.end(`${request.url.split("?")[0]} ${request.headers.authorization}`);

async function clientFor(config: object) {
  const client = await connect({ kubeconfig: save("config", config) });
  onTestFinished(() => client.close());
  return client;
}

async function expectBothToGet(config: object, expected: string) {
  expect(await (await clientFor(config)).request("/it")).toBe(expected);
  const kubectl = await run(tools.kubectl()!, ["--kubeconfig", join(home, "config"), "get", "--raw", "/it"]);
  expect(kubectl.stdout || kubectl.stderr).toBe(expected);
}

/** An echo server whose certificate comes from an intermediate authority. */
async function secureServer() {
  const root = makeCertificate(home, "root");
  const middle = makeCertificate(home, "middle", root);
  const leaf = makeCertificate(home, "leaf", middle);
  const identity = { key: leaf.key, cert: leaf.cert + middle.cert };
  const listener = createHttpsServer(identity, echo);
  const port = await listen(listener);
  const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority": root.certFile };
  return { root, middle, leaf, identity, listener, port, cluster };
}

function tunnelling(proxy: Pick<Server, "on">, port: number) {
  const logins: (string | undefined)[] = [];
  proxy.on("connect", (request, socket) => {
    logins.push(request.headers["proxy-authorization"]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, dial(port, "127.0.0.1"), socket, () => {});
  });
  return logins;
}

const [user, asUser] = [{ token: "t" }, "/it Bearer t"];

describe.runIf(has("cluster"))("as kubectl", () => {
  test.each(["root", "middle", "leaf"] as const)("trusts the %s certificate if it is given", async (name) => {
    const setUp = await secureServer();
    await expectBothToGet(
      kubeconfigOf({ ...setUp.cluster, "certificate-authority": setUp[name].certFile }, user),
      asUser,
    );
  });

  test("trusts the system's authorities if none is given", async () => {
    const { cluster, root } = await secureServer();
    vi.stubEnv("SSL_CERT_FILE", root.certFile);
    await expectBothToGet(kubeconfigOf({ server: cluster.server }, user), asUser);
  });

  test("takes an address as tls-server-name", async () => {
    const { cluster, port } = await secureServer();
    const named = { ...cluster, server: `https://localhost:${port}`, "tls-server-name": "127.0.0.1" };
    await expectBothToGet(kubeconfigOf(named, user), asUser);
    const misnamed = await clientFor(kubeconfigOf({ ...cluster, "tls-server-name": "127.0.0.2" }, user));
    expect((await failure(misnamed.request("/it"))).code).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
  });

  test("takes what has no name, an undefined user, and a server without a scheme", async () => {
    const { cluster } = await secureServer();
    await expectBothToGet({ clusters: [{ cluster }], users: [{ user }], contexts: [{ context: {} }] }, asUser);
    const server = await serve(echo);
    await expectBothToGet(kubeconfigOf({ server }, user, { user: "gone" }), "/it undefined");
    await expectBothToGet(kubeconfigOf({ server: server.slice("http://".length) }, user), "/it undefined");
  });

  test("reads a kubeconfig in UTF-16", async () => {
    const { cluster } = await secureServer();
    const text = `\ufeffcurrent-context: it\r\nclusters: [{name: it, cluster: ${JSON.stringify(cluster)}}\r\n]\r\nusers: [{name: it, user: {token: t}}]\r\ncontexts: [{name: it, context: {cluster: it, user: it}}]\r\n`;
    await expectBothToGet(Buffer.from(text, "utf16le"), asUser);
  });

  test("takes a plugin that prints YAML", async () => {
    const { cluster } = await secureServer();
    const args = ["-c", `printf 'apiVersion: ${execVersion}\\nkind: ExecCredential\\nstatus:\\n  token: t\\n'`];
    await expectBothToGet(
      kubeconfigOf(cluster, { exec: { apiVersion: execVersion, command: "sh", args, interactiveMode: "Never" } }),
      asUser,
    );
  });

  test("goes through an HTTPS proxy that the cluster's authority signed, as a user without a password", async () => {
    const { cluster, identity, port } = await secureServer();
    const proxy = createHttpsServer(identity);
    const logins = tunnelling(proxy, port);
    await expectBothToGet(
      kubeconfigOf({ ...cluster, "proxy-url": `https://me@127.0.0.1:${await listen(proxy)}` }, user),
      asUser,
    );
    expect(new Set(logins)).toEqual(new Set([`Basic ${base64("me:")}`]));
  });

  test("unescapes a SOCKS5 password, and names no server by its address", async () => {
    const { cluster, port } = await secureServer();
    const logins: string[] = [];
    const proxy = createTcpServer((socket) => {
      const steps = [
        () => socket.write(Buffer.of(5, 2)),
        (login: Buffer) => logins.push(login.toString()) && socket.write(Buffer.of(1, 0)),
        () => {
          socket.removeAllListeners("data").write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
          pipeline(socket, dial(port, "127.0.0.1"), socket, () => {});
        },
      ];
      socket.on("data", (data) => steps.shift()!(data));
    });
    await expectBothToGet(
      kubeconfigOf({ ...cluster, "proxy-url": `socks5://me:a%40b@127.0.0.1:${await listen(proxy)}` }, user),
      asUser,
    );
    expect(new Set(logins)).toEqual(new Set(["\x01\x02me\x03a@b"]));
  });

  test("gives a proxy the whole request for an http: server", async () => {
    const proxy = await serve((request, reply) =>
      reply.end(`${request.url!.split("?")[0]} ${request.headers["proxy-authorization"]}`),
    );
    const cluster = { server: "http://127.0.0.1:1", "proxy-url": proxy.replace("//", "//me:word@") };
    await expectBothToGet(kubeconfigOf(cluster, user), `http://127.0.0.1:1/it Basic ${base64("me:word")}`);
  });
});

describe.runIf(has("openssl"))("over time", () => {
  test("a replaced authority is read again", async () => {
    const { cluster, listener } = await secureServer();
    const client = await clientFor(kubeconfigOf(cluster, user));
    expect(await client.request("/it")).toBe(asUser);
    listener.setSecureContext(makeCertificate(home, "root"));
    listener.closeAllConnections();
    expect(await client.request("/it")).toBe(asUser);
  });

  test("the last good token serves while its file is missing", async () => {
    const tokenFile = save("token", "t");
    const client = await clientFor(kubeconfigOf((await secureServer()).cluster, { tokenFile }));
    rmSync(tokenFile);
    skipMinutes(2);
    expect(await client.request("/it")).toBe(asUser);
    save("token", "new");
    skipMinutes(0.1);
    expect(await client.request("/it")).toBe("/it Bearer new");
  });

  test("a plugin whose token is about to end does not run for each request", async () => {
    const { exec, runs } = installPlugin({ token: "t", expirationTimestamp: new Date(Date.now() + 9000) });
    const client = await clientFor(kubeconfigOf((await secureServer()).cluster, { exec }));
    for (let count = 0; count < 3; count++) await client.request("/it");
    expect(runs()).toHaveLength(1);
  });

  test("a handshake that stalls is given up and repeated, even for a write", async () => {
    const { cluster, port } = await secureServer();
    const skip = controlTimeouts();
    let connections = 0;
    const stalling = createTcpServer((socket) => {
      if (connections++ === 0) socket.once("data", () => skip(10));
      else pipeline(socket, dial(port, "127.0.0.1"), socket, () => {});
    });
    const client = await clientFor(
      kubeconfigOf({ ...cluster, server: `https://127.0.0.1:${await listen(stalling)}` }, user),
    );
    expect(await client.request("/it", { method: "POST" })).toBe(asUser);
    expect(connections).toBe(2);
  });

  test("a socket has TCP keep-alive", async () => {
    const { cluster, port } = await secureServer();
    const connecting = vi.spyOn(Socket.prototype, "connect");
    onTestFinished(() => connecting.mockRestore());
    await (await clientFor(kubeconfigOf(cluster, user))).request("/it");
    expect(connecting.mock.calls.flat(2)).toContainEqual(
      expect.objectContaining({ port, keepAlive: true, keepAliveInitialDelay: 30_000 }),
    );
  });
});

test("a proxy's refusal is final, and shows no password", async () => {
  const proxy = createHttpServer().on("connect", (_, socket) => socket.end("HTTP/1.1 407 No\r\n\r\n"));
  const client = await connect({
    server: "https://127.0.0.1:1",
    proxyUrl: `http://me:SECRET@127.0.0.1:${await listen(proxy)}`,
  });
  const error = await failure(client.request("/it"));
  expect([error.code, error.message]).toEqual(["ERR_PROXY_REFUSED", expect.stringContaining("the proxy answered 407")]);
  expect(shown(error)).not.toContain("SECRET");
});

test("on Windows, a plugin that is a .cmd file runs through the command interpreter", async () => {
  // A shell script plays cmd.exe, since only the platform's name is Windows'.
  const credential = JSON.stringify({ apiVersion: execVersion, status: { token: "t" } });
  chmodSync(save("cmd", `#!/bin/sh\necho "$@" > "${home}/arguments"\necho '${credential}'`), 0o755);
  const exec = { apiVersion: execVersion, command: save("plugin.cmd", ""), args: ["a & b"] };
  const program = `const { connect } = await import(${JSON.stringify(resolve("src/client/index.ts"))});
    await connect({ server: "https://127.0.0.1:1" });
    await import(${JSON.stringify(resolve("src/yaml/documents.ts"))});
    Object.defineProperty(process, "platform", { value: "win32" });
    await connect({ server: "https://127.0.0.1:1", exec: ${JSON.stringify(exec)} });`;
  const { code, stderr } = await runSource(save("program.mts", program), [], { env: { comspec: join(home, "cmd") } });
  expect([code, stderr]).toEqual([0, ""]);
  expect(readFileSync(join(home, "arguments"), "utf8")).toMatch(/\/c ".*plugin\.cmd"? \^?"a\^? \^?&\^? b\^?""/);
});

describe.runIf(has("openssl"))("the downloader", () => {
  test("takes a proxy without a scheme", async () => {
    const { port, root } = await secureServer();
    const proxy = createHttpServer();
    const logins = tunnelling(proxy, port);
    vi.stubEnv("SSL_CERT_FILE", root.certFile);
    vi.stubEnv("HTTPS_PROXY", `127.0.0.1:${await listen(proxy)}`);
    // The tunnel leads to the echo server, whose certificate has another name.
    await expect(download("https://mirror.localhost/a", () => {})).rejects.toThrow(/altnames|CN/);
    expect(logins).toHaveLength(1);
  });

  test("waits out a 429, and keeps its password from another server", async () => {
    const [location, seen] = [`${await serve(echo)}/b`, [] as unknown[]];
    const first = await serve(({ headers }, reply) =>
      reply.writeHead(seen.push(headers.authorization) > 1 ? 302 : 429, { "retry-after": 0, location }).end(),
    );
    expect(`${await download(first.replace("//", "//me:word@"), () => {})}`).toBe("/b undefined");
    expect(seen).toEqual([1, 2].map(() => `Basic ${base64("me:word")}`));
  });
});
