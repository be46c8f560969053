import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect as dial, createServer as createTcpServer } from "node:net";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream";
import { SelfSubjectReview } from "kubewire/authentication/v1";
import { ConfigError, connect, isTransient, isUnauthorized, type Client } from "kubewire/client";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { chooseProxy } from "../../src/net/proxy.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import {
  base64,
  execVersion,
  home,
  installPlugin,
  kubeconfigOf,
  root,
  save,
  shown,
  skipMinutes,
  useScratchHome,
} from "./home.js";
import { failure, listen, makeCertificate, serve } from "./support.js";

useScratchHome();

describe.runIf(has("cluster"))("authentication against the API server", () => {
  let cluster: Cluster;
  let authority: ReturnType<typeof makeCertificate>;
  beforeAll(async () => {
    authority = makeCertificate(root, "authority");
    cluster = await startCluster({
      tokens: ["token-one,one,1", "token-two,two,2"],
      apiServerArgs: [`--client-ca-file=${authority.certFile}`],
    });
  });
  afterAll(() => cluster?.stop());

  const trusted = () => ({ server: cluster.url, "certificate-authority": cluster.caFile });
  const connectAs = (user: object, more: object = {}) =>
    connect({ kubeconfig: save("config", kubeconfigOf({ ...trusted(), ...more }, user)) });
  const userInfo = async (client: Client) => (await client.resource(SelfSubjectReview).create({})).status!.userInfo!;
  const whoAmI = async (client: Client | Promise<Client>) => (await userInfo(await client)).username;

  test("finds the default kubeconfig, saved with a BOM and CRLF", async () => {
    const text = `\ufeffcurrent-context: it
clusters:
- name: it
  cluster:
    server: ${cluster.url}/
    certificate-authority-data: ${base64(readFileSync(cluster.caFile, "utf8"))}
users:
- { name: it, user: { token: token-one } }
contexts:
- { name: it, context: { cluster: it, user: it, namespace: shop } }
`;
    save(".kube/config", text.replaceAll("\n", "\r\n"));
    const client = await connect();
    expect([await whoAmI(client), client.namespace]).toEqual(["one", "shop"]);
    expect((await connect({ namespace: "other" })).namespace).toBe("other");
  });

  test("in KUBECONFIG the first definition wins, and paths are relative to their own file", async () => {
    save("a/token", "token-one\r\n");
    save("b/token", "token-two");
    save("b/ca.crt", readFileSync(cluster.caFile, "utf8"));
    const first = save("a/config", { users: [{ name: "it", user: { tokenFile: "token" } }] });
    const second = save(
      "b/config",
      kubeconfigOf({ server: cluster.url, "certificate-authority": "ca.crt" }, { tokenFile: "token", as: "x" }),
    );
    const third = save("c/config", { "current-context": "other" });
    vi.stubEnv("KUBECONFIG", [join(home, "absent"), save("empty", ""), first, "", second, third].join(delimiter));
    expect(await whoAmI(connect())).toBe("one");
  });

  test("client certificates, as files and as data; users of one name stay apart", async () => {
    const [left, right] = [makeCertificate(home, "left", authority), makeCertificate(home, "right", authority)];
    const clients = [
      await connectAs({ "client-certificate": "left.crt", "client-key": left.keyFile }),
      await connectAs({ "client-certificate-data": base64(right.cert), "client-key-data": base64(right.key) }),
      await connectAs({ token: "token-one" }),
      await connectAs({ token: "token-two" }),
    ];
    expect(await Promise.all(clients.map(whoAmI))).toEqual(["left", "right", "one", "two"]);
    const mismatch = await failure(connectAs({ "client-certificate": "left.crt", "client-key": "right.key" }));
    expect(mismatch.message).toMatch(/certificate or its key is unusable/);
  });

  test("the service account's token is read again after a minute, and when refused", async () => {
    save("account/token", "token-stale");
    save("account/namespace", "inside\n");
    save("account/ca.crt", readFileSync(cluster.caFile, "utf8"));
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    vi.stubEnv("KUBERNETES_SERVICE_PORT", `${cluster.port}`);
    const client = await connect({ serviceAccountFolder: join(home, "account") });
    expect(client.namespace).toBe("inside");
    expect(isUnauthorized(await failure(whoAmI(client)))).toBe(true);
    save("account/token", "token-one");
    expect(await whoAmI(client)).toBe("one");
    save("account/token", "token-two");
    expect(await whoAmI(client)).toBe("one");
    skipMinutes(2);
    expect(await whoAmI(client)).toBe("two");
  });

  test("an exec plugin runs once for many requests, and again on expiry or refusal", async () => {
    const inAnHour = new Date(Date.now() + 3_600_000).toISOString();
    const { exec, runs } = installPlugin({ token: "token-one", expirationTimestamp: inAnHour });
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "it" } }];
    const client = await connectAs({ exec: { ...exec, provideClusterInfo: true } }, { extensions });
    const askOften = async () => [...new Set(await Promise.all([1, 2, 3].map(() => whoAmI(client))))];
    expect([await askOften(), runs().length]).toEqual([["one"], 1]);
    expect(JSON.parse(runs()[0]).spec).toMatchObject({
      interactive: false,
      cluster: { server: cluster.url, config: { audience: "it" } },
    });
    save("status.json", { token: "token-two" });
    skipMinutes(61);
    expect([await askOften(), runs().length]).toEqual([["two"], 2]);

    save("status.json", { token: "token-revoked" });
    const refused = await connectAs({ exec });
    save("status.json", { token: "token-one" });
    expect(await Promise.all([whoAmI(refused), whoAmI(refused)])).toEqual(["one", "one"]);
    expect(runs()).toHaveLength(4);
  });

  test("an exec plugin's certificate is replaced on expiry", async () => {
    const statusFor = (name: string, minutes: number) => {
      const { cert, key } = makeCertificate(home, name, authority);
      return {
        clientCertificateData: cert,
        clientKeyData: key,
        expirationTimestamp: new Date(Date.now() + minutes * 60_000),
      };
    };
    const client = await connectAs({ exec: installPlugin(statusFor("early", 10)).exec });
    expect(await whoAmI(client)).toBe("early");
    save("status.json", statusFor("late", 60));
    skipMinutes(11);
    expect(await whoAmI(client)).toBe("late");
  });

  test("a token function is asked again when its token is refused", async () => {
    const tokens = ["token-revoked", "token-two"];
    expect(
      await whoAmI(
        connect({ server: cluster.url, tls: { caFile: cluster.caFile }, token: async () => tokens.shift()! }),
      ),
    ).toBe("two");
  });

  test("impersonates a user with several groups and extras", async () => {
    const extra = { "example.com/Scope%": ["a", "b"] };
    const client = await connectAs({
      token: cluster.token,
      as: "józef 🐢",
      "as-uid": "7",
      "as-groups": ["x,y", "z"],
      "as-user-extra": extra,
    });
    expect(await userInfo(client)).toEqual({
      username: "józef 🐢",
      uid: "7",
      groups: ["x,y", "z", "system:authenticated"],
      extra,
    });
  });

  test("verifies TLS unless told not to, against tls-server-name if given", async () => {
    const user = { token: "token-one" };
    const noAuthority = { "certificate-authority": undefined };
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    const untrusted = await failure(whoAmI(connectAs(user, noAuthority)));
    expect([untrusted.code, isTransient(untrusted)]).toEqual([expect.stringMatching(/CERT/), false]);
    expect(shown(untrusted)).not.toContain("token-one");
    expect(await whoAmI(connectAs(user, { ...noAuthority, "insecure-skip-tls-verify": true }))).toBe("one");
    expect(await whoAmI(connectAs(user, { "tls-server-name": "kubernetes.default" }))).toBe("one");
    const misnamed = await failure(whoAmI(connectAs(user, { "tls-server-name": "other.test" })));
    expect(misnamed.code).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
  });

  test("goes through an HTTP proxy, from proxy-url or the environment", async () => {
    const tunnels: (string | undefined)[][] = [];
    const proxy = createHttpServer().on("connect", (request, socket) => {
      tunnels.push([request.url, request.headers["proxy-authorization"]]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, dial(cluster.port, "127.0.0.1"), socket, () => {});
    });
    const address = `127.0.0.1:${await listen(proxy)}`;
    const user = { token: "token-one" };
    expect(await whoAmI(connectAs(user, { "proxy-url": `http://name:word@${address}` }))).toBe("one");
    await expect(
      whoAmI(connectAs(user, { "proxy-url": `http://${address}`, "tls-server-name": "other.test" })),
    ).rejects.toThrow(/altnames/);
    vi.stubEnv("HTTPS_PROXY", address);
    expect(await whoAmI(connectAs(user))).toBe("one");
    expect(await whoAmI(connectAs(user, { server: "https://api.localhost:1", "tls-server-name": "kubernetes" }))).toBe(
      "one",
    );
    const target = `127.0.0.1:${cluster.port}`;
    expect(tunnels).toEqual([
      [target, `Basic ${base64("name:word")}`],
      [target, undefined],
      ["api.localhost:1", undefined],
    ]);
  });

  test("goes through a SOCKS5 proxy", async () => {
    const ports: number[] = [];
    const proxy = createTcpServer((socket) =>
      socket.once("data", () => {
        socket.write(Buffer.of(5, 0));
        socket.once("data", (request) => {
          ports.push(request.readUInt16BE(request.length - 2));
          socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
          pipeline(socket, dial(cluster.port, "127.0.0.1"), socket, () => {});
        });
      }),
    );
    const more = { "proxy-url": `socks5://127.0.0.1:${await listen(proxy)}`, "tls-server-name": "kubernetes" };
    expect([await whoAmI(connectAs({ token: "token-one" }, more)), ports]).toEqual(["one", [cluster.port]]);
  });

  test("no credential shows in a logged client, handle, watch or error", async () => {
    const client = await connectAs({ token: "token-wrong" });
    const handle: any = client.resource(SelfSubjectReview);
    expect(shown([client, handle, handle.watch(), await failure(whoAmI(client))])).not.toContain("token-wrong");
  });
});

describe("configuration", () => {
  const server = "https://127.0.0.1:1";

  test.runIf(has("openssl"))(
    "sends basic auth, under the server's path prefix, and a kubeconfig's credentials only over TLS",
    async () => {
      const echo = (request: any, reply: any) => reply.end(`${request.url} ${request.headers.authorization}`);
      const identity = makeCertificate(home, "server");
      const port = await listen(createHttpsServer(identity, echo));
      const ask = async (url: string) => {
        const config = kubeconfigOf(
          { server: url, "certificate-authority": identity.certFile },
          { username: "zoë", password: "a:b" },
        );
        return (await connect({ kubeconfig: save("config", config) })).request("/version");
      };
      expect(await ask(`https://127.0.0.1:${port}/clusters/a/`)).toBe(`/clusters/a/version Basic ${base64("zoë:a:b")}`);
      expect(await ask(await serve(echo))).toBe("/version undefined");
    },
  );

  const sh = (script: string) => ({ exec: { apiVersion: execVersion, command: "sh", args: ["-c", script] } });
  test.each<[string | object, RegExp]>([
    ['users:\n- user:\n    token: "SECRET\n  bad: [', /config:\d+.*invalid YAML/],
    ["SECRET", /must be a mapping/],
    [{ clusters: [] }, /no current-context/],
    [{ ...kubeconfigOf({ server }, {}), "current-context": "gone" }, /no context "gone"; it has it/],
    [kubeconfigOf({ server }, {}, { cluster: "gone" }), /no cluster "gone"/],
    [kubeconfigOf({}, {}), /clusters\[0\].cluster.server is missing/],
    [kubeconfigOf({ server: "https://me:SECRET@127.0.0.1" }, {}), /may not hold/],
    [kubeconfigOf({ server, "proxy-url": "ftp://me:SECRET@127.0.0.1" }, {}), /the proxy must be a URL/],
    [kubeconfigOf({ server, "insecure-skip-tls-verify": "false" }, {}), /must be true or false/],
    [kubeconfigOf({ server, "certificate-authority-data": "SECRET" }, {}), /not in PEM form/],
    [kubeconfigOf({ server, "certificate-authority-data": "!" }, {}), /certificate-authority-data is not base64/],
    [kubeconfigOf({ server }, { token: ["SECRET"] }), /users\[0\].user.token must be a string/],
    [kubeconfigOf({ server }, { token: "SECRET\r\nx: y" }), /one line/],
    [kubeconfigOf({ server }, { token: "SECRET", password: "SECRET" }), /not both/],
    [kubeconfigOf({ server }, { tokenFile: "absent" }), /cannot read the token file .*absent: ENOENT/],
    [kubeconfigOf({ server }, { "client-key": "-----BEGIN KEY-----\nSECRET" }), /cannot read the client key/],
    [kubeconfigOf({ server }, { "as-groups": ["a"] }), /as is needed/],
    [kubeconfigOf({ server }, { "auth-provider": { name: "gcp", config: { "id-token": "SECRET" } } }), /exec plugin/],
    [
      kubeconfigOf({ server }, { "auth-provider": { name: "oidc", config: { "id-token": "SECRET" } } }),
      /issuer-url is missing/,
    ],
    [kubeconfigOf({ server }, sh("echo SECRET")), /did not print JSON/],
    [kubeconfigOf({ server }, sh(`echo '{"status":{"token":"SECRET"}}'`)), /did not print an ExecCredential/],
    [kubeconfigOf({ server }, sh("echo SECRET; exit 3")), /exit code 3/],
    [kubeconfigOf({ server }, sh("SECRET\0")), /could not run/],
    [
      kubeconfigOf(
        { server },
        { exec: { apiVersion: execVersion, command: "./absent", args: ["SECRET"], installHint: "Get it." } },
      ),
      /not found. Get it/,
    ],
  ])("refuses a bad kubeconfig without showing its secrets: %#", async (content, message) => {
    const error = await failure(connect({ kubeconfig: save("config", content) }));
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
    expect(shown(error)).not.toContain("SECRET");
  });

  test("never falls back to a cluster or an identity that was not meant", async () => {
    await expect(connect()).rejects.toThrow(/found no kubeconfig .* not a pod/);
    save(".kube/config", kubeconfigOf({ server }, {}));
    await expect(connect({ token: "a" } as any)).rejects.toThrow(/needs a server/);
    await expect(connect({ server: undefined })).rejects.toThrow(/server is undefined/);
    await expect(connect({ context: "" })).rejects.toThrow(/no context ""/);
    await expect(connect({ kubeconfig: join(home, "absent") })).rejects.toThrow(/ENOENT/);
    await expect(connect({ server: "http://api.localhost", token: "a" })).rejects.toThrow(/unencrypted/);
    await expect(connect({ server, fetch, impersonate: { user: "a", groups: ["b", "c"] } })).rejects.toThrow(
      /several groups/,
    );
    vi.stubEnv("KUBECONFIG", join(home, "absent"));
    await expect(connect()).rejects.toThrow(/found no kubeconfig at .*absent$/);
  });

  test.each([
    ["https://10.96.0.1", "example.com, 10.96.0.0/12", true],
    ["https://10.96.0.1", "10.0.0.0/16,fd00::/8,10.96.0.0/99", false],
    ["https://[fd00::1]", "fd00::/8", true],
    ["https://example.com", "0.0.0.0/0", false],
    ["https://[fd00::1]", "a.test,fd00:0::1", true],
    ["https://[fd00::1]:6443", "[fd00::1]:443", false],
    ["https://example.com", "a.test, *", true],
    ["https://example.com", "EXAMPLE.com:443", true],
    ["https://a.example.com", "example.com", true],
    ["https://a.example.com", "*.example.com", true],
    ["https://example.com", ".example.com", false],
    ["https://badexample.com", "example.com,,", false],
  ])("%s with NO_PROXY=%s bypasses the proxy: %s", (url, noProxy, expected) => {
    expect(!chooseProxy(new URL(url), undefined, { HTTPS_PROXY: "127.0.0.1:1", NO_PROXY: noProxy })).toBe(expected);
  });
});
