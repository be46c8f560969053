// An OIDC issuer that misbehaves. kubectl reads the same kubeconfig, and has to agree on when the refresh succeeds.
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { ConfigError, connect, isTransient } from "kubewire/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { has } from "../support/requirements.js";
import { run } from "../support/run.js";
import { home, kubeconfigOf, save, shown, skipMinutes, useScratchHome } from "./home.js";
import { failure, listen, makeCertificate, serve } from "./support.js";

useScratchHome();

/** Gives a truthy value if it has answered in the issuer's place. */
type Quirk = (request: IncomingMessage, reply: ServerResponse) => unknown;

const discoveryPath = "/.well-known/openid-configuration";
const json = { "content-type": "application/json" };
const idToken = () => {
  const claims = JSON.stringify({ exp: Math.floor(Date.now() / 1000) + 600 });
  return `e30.${Buffer.from(claims).toString("base64url")}.e30`;
};

/** One server plays the issuer, and the cluster at `/it`. */
async function loginAt(quirk: Quirk) {
  const identity = makeCertificate(home, "issuer");
  const server = createServer(identity, async (request, reply) => {
    if (request.url!.startsWith("/it")) return reply.end(request.headers.authorization!.slice(0, 10));
    if (quirk(request, reply)) return;
    if (request.method === "GET") return reply.writeHead(200, json).end(`{"token_endpoint":"${url}/token"}`);
    const isGranted = new URLSearchParams(await text(request)).get("refresh_token") === "SECRET";
    reply.writeHead(isGranted ? 200 : 400, json).end(JSON.stringify({ access_token: "a", id_token: idToken() }));
  });
  const url = `https://127.0.0.1:${await listen(server)}`;
  const config = {
    "idp-issuer-url": url,
    "idp-certificate-authority": identity.certFile,
    "client-id": "kube",
    "client-secret": "SECRET",
    "refresh-token": "SECRET",
  };
  const cluster = { server: url, "certificate-authority": identity.certFile };
  return kubeconfigOf(cluster, { "auth-provider": { name: "oidc", config } });
}

const redirect =
  (path: string, status: number, location = "/moved"): Quirk =>
  ({ url }, reply) =>
    url === path && reply.writeHead(status, { location }).end();

const refuseTokens =
  (byHeader: number, byForm: number, error?: string): Quirk =>
  ({ url, headers: { authorization } }, reply) => {
    const status = authorization ? byHeader : byForm;
    return url === "/token" && status !== 200 && reply.writeHead(status, json).end(JSON.stringify({ error }));
  };

describe.runIf(has("cluster"))("an OIDC issuer", () => {
  test.each<[string, Quirk]>([
    ["redirects discovery with 302", redirect(discoveryPath, 302)],
    ["redirects the token request with 307", redirect("/token", 307)],
    ["answers Basic authentication with 500", refuseTokens(500, 200)],
    ["answers Basic authentication with 429", refuseTokens(429, 200)],
    [
      "answers with a form",
      ({ url }, reply) =>
        url === "/token" &&
        reply
          .writeHead(200, { "content-type": "application/x-www-form-urlencoded" })
          .end(`access_token=a&id_token=${idToken()}`),
    ],
  ])("that %s refreshes the token, as for kubectl", async (_, quirk) => {
    const kubeconfig = await loginAt(quirk);
    const client = await connect({ kubeconfig });
    onTestFinished(client.close);
    expect(await client.request("/it")).toBe("Bearer e30");
    const theirs = await run(tools.kubectl()!, ["--kubeconfig", save("config", kubeconfig), "get", "--raw", "/it"]);
    expect(theirs.stdout || theirs.stderr).toBe("Bearer e30");
  });

  test.each<[string, Quirk, boolean]>([
    ["answered 429; try again later", refuseTokens(429, 429), true],
    ["answered 503; try again later", refuseTokens(503, 401, "invalid_client"), true],
    ["answered 429; try again later", (_, reply) => reply.writeHead(429).end("SECRET"), true],
    ["socket hang up", (_, reply) => reply.destroy(), true],
    ["answered 400 invalid_grant; log in again", refuseTokens(500, 400, "invalid_grant"), false],
    ["answered 401; log in again", refuseTokens(401, 401), false],
    ["more than 10 times", redirect(discoveryPath, 302, discoveryPath), false],
    ["unencrypted", redirect("/token", 307, "http://issuer.localhost/token"), false],
  ])("that fails says: %s", async (message, quirk, isWorthRetrying) => {
    const error = await failure(connect({ kubeconfig: await loginAt(quirk) }));
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(message);
    expect(isTransient(error)).toBe(isWorthRetrying);
    expect(shown(error)).not.toContain("SECRET");
  });

  test("that redirects to another server does not pass on the Authorization header", async () => {
    const seen: unknown[] = [];
    const other = await serve(({ headers }, reply) => {
      seen.push(headers.authorization);
      reply.writeHead(200, json).end(JSON.stringify({ id_token: idToken() }));
    });
    await connect({ kubeconfig: await loginAt(redirect("/token", 308, other)) });
    expect(seen).toEqual([undefined]);
  });

  test("that is busy for a moment does not fail a request", async () => {
    let refusals = 0;
    const kubeconfig = await loginAt((_, reply) => refusals > 0 && refusals-- && reply.writeHead(429).end());
    const client = await connect({ kubeconfig });
    onTestFinished(client.close);
    refusals = 1;
    skipMinutes(11);
    expect(await client.request("/it")).toBe("Bearer e30");
    expect(refusals).toBe(0);
  });
});
