import "./short-backoffs.js";
import { createSign, generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { SelfSubjectReview } from "kubewire/authentication/v1";
import { ConfigError, connect, listContexts, type Client } from "kubewire/client";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { run } from "../support/run.js";
import { home, kubeconfigOf, root, save, shown, skipMinutes, useScratchHome } from "./home.js";
import { failure, makeCertificate } from "./support.js";

useScratchHome();

const whoAmI = async (client: Client | Promise<Client>) =>
  (await (await client).resource(SelfSubjectReview).create({})).status!.userInfo!.username;

const kubectl = (...args: string[]) => run(tools.kubectl()!, args);

/** An issuer that takes each refresh token once, and wants a secret in the header but a public client's name in the form. */
async function startIssuer() {
  const identity = makeCertificate(root, "issuer");
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const unspent = new Set<string>();
  let refreshes = 0;
  function idToken(sub: string, minutes: number) {
    const claims = { iss: url, aud: "kube", sub, exp: Math.floor(Date.now() / 1000) + minutes * 60 };
    const signed = [{ alg: "RS256" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${createSign("SHA256").update(signed).sign(privateKey, "base64url")}`;
  }
  const refreshToken = () => [...unspent.add(`SECRET-${randomUUID()}`)].at(-1)!;
  const server = createServer(identity, async (request, reply) => {
    const answer = (code: number, body: object) =>
      reply.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.url === "/keys") return answer(200, { keys: [publicKey.export({ format: "jwk" })] });
    if (request.method === "GET")
      return answer(200, { issuer: url, jwks_uri: `${url}/keys`, token_endpoint: `${url}/token` });
    const form = new URLSearchParams(await text(request));
    if (request.headers.authorization !== `Basic ${btoa("kube:SECRET%26")}` && form.get("client_id") !== "kube")
      return answer(401, { error: "invalid_client" });
    const given = form.get("refresh_token")!;
    if (!unspent.delete(given)) return answer(400, { error: "invalid_grant", error_description: given });
    const id_token = idToken(`refreshed-${++refreshes}`, 30);
    answer(200, { access_token: "unused", id_token, refresh_token: refreshToken() });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, caFile: identity.certFile, idToken, refreshToken, latest: () => `refreshed-${refreshes}`, server };
}

describe.runIf(has("cluster"))("kubeconfigs against the API server", () => {
  let cluster: Cluster;
  let issuer: Awaited<ReturnType<typeof startIssuer>>;
  const trusted = () => ({ server: cluster.url, "certificate-authority": cluster.caFile });
  const loginWith = (config: object) =>
    kubeconfigOf(trusted(), {
      "auth-provider": {
        name: "oidc",
        config: {
          "idp-issuer-url": issuer.url,
          "idp-certificate-authority": issuer.caFile,
          "client-id": "kube",
          ...config,
        },
      },
    });
  const expired = () => ({ "id-token": issuer.idToken("old", -1), "refresh-token": issuer.refreshToken() });

  beforeAll(async () => {
    issuer = await startIssuer();
    const flags = { "issuer-url": issuer.url, "client-id": "kube", "ca-file": issuer.caFile, "username-prefix": "-" };
    cluster = await startCluster({
      apiServerArgs: Object.entries(flags).map(([name, value]) => `--oidc-${name}=${value}`),
    });
    const headers = { authorization: `Bearer ${issuer.idToken("first", 5)}` };
    await vi.waitUntil(async () => (await cluster.request("/api", { headers })).status === 200, patiently);
  });
  afterAll(() => (issuer?.server.close(), cluster?.stop()));

  test("a kubeconfig may be text, bytes or an object, alone or merged with files", async () => {
    const object = kubeconfigOf(trusted(), { token: cluster.token }, { namespace: "shop" });
    const yaml = (await kubectl("config", "view", "--raw", "--kubeconfig", save("config", object))).stdout;
    const parts = [{ users: object.users }, save("rest", { ...object, users: [] })];
    for (const kubeconfig of [
      yaml,
      `\ufeff${yaml.replaceAll("\n", "\r\n")}`,
      Buffer.from(yaml),
      JSON.stringify(object),
      object,
      parts,
    ]) {
      const client = await connect({ kubeconfig });
      expect([await whoAmI(client), client.namespace]).toEqual(["admin", "shop"]);
    }
    for (const kubeconfig of [
      "",
      'users:\r- user: {token: "SECRET',
      'users:\n- user: {token: "SECRET',
      '{"users": [{"user": {"token": "SECRET"}}]}',
      { users: "SECRET", contexts: 1 },
    ]) {
      const error = await failure(connect({ kubeconfig }));
      expect([error.message, shown(error).includes("SECRET")]).toEqual([
        expect.stringMatching(/^the given kubeconfig/),
        false,
      ]);
    }
  });

  test("listContexts lists what kubectl lists, and no credential", async () => {
    expect(await listContexts()).toEqual([]);
    const context = (name: string, user: string) => ({ name, context: { cluster: "it", user, namespace: "shop" } });
    const first = save("a", { contexts: [context("a", "first")] });
    const second = {
      ...kubeconfigOf(trusted(), { token: "SECRET" }),
      contexts: [context("a", "second"), context("it", "it")],
    };
    vi.stubEnv("KUBECONFIG", [first, save("b", second)].join(delimiter));
    const theirs = (await kubectl("config", "get-contexts", "--no-headers")).stdout.trimEnd().split("\n");
    expect(await listContexts()).toEqual(
      theirs
        .map((line) => line.split(/ +/))
        .map(([mark, name, cluster, user, namespace]) => ({ name, cluster, user, namespace, isCurrent: mark === "*" })),
    );
    expect((await listContexts({ kubeconfig: second })).map(({ user }) => user)).toEqual(["second", "it"]);
  });

  test("an OIDC token serves until it expires, and is then refreshed once for all requests", async () => {
    const kubeconfig = loginWith({ ...expired(), "id-token": issuer.idToken("given", 10), "client-secret": "SECRET&" });
    const before = structuredClone(kubeconfig);
    const client = await connect({ kubeconfig });
    expect(await whoAmI(client)).toBe("given");
    for (const minutes of [11, 31]) {
      skipMinutes(minutes);
      expect(new Set(await Promise.all([whoAmI(client), whoAmI(client)]))).toEqual(new Set([issuer.latest()]));
    }
    expect(kubeconfig).toEqual(before);
  });

  test("refreshed tokens are saved with the file's comments, mode and link, and kubectl shares the login", async () => {
    const file = save("real/config", `# Mine\r\n${JSON.stringify(loginWith(expired()), null, 1)}`);
    chmodSync(file, 0o600);
    const kubeconfig = join(home, "link");
    symlinkSync(file, kubeconfig);
    const clients = await Promise.all([connect({ kubeconfig }), connect({ kubeconfig })]);
    const asKubectl = async () =>
      (await kubectl("auth", "whoami", "--kubeconfig", kubeconfig, "-ojsonpath={.status.userInfo.username}")).stdout;
    expect([...(await Promise.all(clients.map(whoAmI))), await asKubectl()]).toEqual([1, 2, 3].map(issuer.latest));
    const saved = readFileSync(file, "utf8");
    expect([saved.slice(0, 9), statSync(file).mode & 0o777]).toEqual(["# Mine\r\n{", 0o600]);

    // kubectl spends the refresh token that we saved, and we take up the one that it saves.
    save("real/config", saved.replace(/"id-token": ".*"/, `"id-token": "${issuer.idToken("old", -1)}"`));
    const before = issuer.latest();
    expect(await asKubectl()).not.toBe(before);
    skipMinutes(31);
    expect(await whoAmI(clients[0])).toBe(issuer.latest());
    expect(readdirSync(home).filter((name) => name.endsWith(".lock"))).toEqual([]);
  });

  test("a file without an id-token gets one, and one that is locked gives a warning", async () => {
    const file = save("config", loginWith({ "refresh-token": issuer.refreshToken() }));
    expect(await whoAmI(connect({ kubeconfig: file }))).toBe(issuer.latest());
    expect(readFileSync(file, "utf8")).toMatch(/id-token: ey/);

    const warnings: string[] = [];
    save("locked.lock", "");
    const client = await connect({
      kubeconfig: save("locked", loginWith(expired())),
      onWarning: (text) => warnings.push(text),
    });
    expect(warnings).toEqual([expect.stringMatching(/could not save .*locked: EEXIST/)]);
    skipMinutes(31);
    expect(await whoAmI(client)).toBe(issuer.latest());
  });

  test.each<[object, RegExp]>([
    [{ "refresh-token": "SECRET" }, /answered 400 invalid_grant; log in again/],
    [{ "id-token": "SECRET" }, /no refresh-token/],
    [{ "refresh-token": "SECRET", "idp-certificate-authority": "" }, /self-signed/],
    [{ "refresh-token": "SECRET", "idp-issuer-url": "http://issuer.localhost" }, /unencrypted/],
  ])("a login that cannot be refreshed says why, and shows no secret: %#", async (config, message) => {
    const error = await failure(connect({ kubeconfig: loginWith({ "client-secret": "SECRET&", ...config }) }));
    expect(error).toBeInstanceOf(ConfigError);
    expect([error.message, shown(error).includes("SECRET")]).toEqual([expect.stringMatching(message), false]);
  });
});
