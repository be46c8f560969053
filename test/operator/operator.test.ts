import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { connect, isForbidden, isInvalid } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { Lease } from "kubewire/coordination/v1";
import { ConfigMap, Event, Secret, ServiceAccount } from "kubewire/core/v1";
import { allow, createValidatingWebhook, deny, toNodeListener } from "kubewire/webhook";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { secretNames, validatePlaylists } from "../../examples/operator/admission.js";
import { Playlist } from "../../examples/operator/generated/media.example.com/v1.js";
import { Playlist as AlphaPlaylist } from "../../examples/operator/generated/media.example.com/v1alpha1.js";
import { freePorts } from "../../src/testing/ports.js";
import { failure, freshClient, listen } from "../client/support.js";
import { recordLog } from "../controller/support.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { runSource } from "../support/run.js";
import { loopbackTls, post, registration } from "../webhook/support.js";

const home = "playlist-system";
const track = (name: string, seconds: number) => ({ name, length: { seconds } });

describe.runIf(has("cluster", "controllerManager"))("the example operator", { timeout: 120_000 }, () => {
  let cluster: Cluster;
  let port: number;
  let probePort: number;
  let operator: ChildProcess;
  let log = "";

  const isLeading = async () =>
    (await (await fetch(`http://127.0.0.1:${probePort}/metrics`)).text()).includes('{name="playlist-operator"} 1');

  async function startOperator() {
    const flags = ["--host=127.0.0.1", `--port=${port}`, `--probe-port=${probePort}`, `--namespace=${home}`];
    const env = { ...process.env, KUBECONFIG: join(cluster.folder, "operator.kubeconfig") };
    operator = spawn(process.execPath, ["--import=tsx", "examples/operator/main.ts", ...flags], {
      env,
      stdio: ["ignore", "inherit", "pipe"],
    });
    operator.stderr!.on("data", (text) => (log += text));
    await vi.waitFor(async () => expect(await isLeading(), log).toBe(true), patiently);
  }

  async function endOperator(signal: NodeJS.Signals) {
    operator.kill(signal);
    return (await once(operator, "exit"))[0];
  }

  beforeAll(async () => {
    // The plugin makes owner references need rights of their own.
    cluster = await startCluster({
      apiServerArgs: ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"],
    });
    [port, probePort] = await freePorts(2);
    const client = await connect({ kubeconfig: cluster.kubeconfig, namespace: home });
    const flags = ["--manifests-for=none", `--url=https://127.0.0.1:${port}`];
    const { stdout } = await runSource("examples/operator/main.ts", flags);
    await client.applyManifest(stdout, { fieldManager: "installer" });
    // The operator has nothing but its service account's token.
    const { token } = (await client.resource(ServiceAccount).createToken("playlist-operator")).status;
    const kubeconfig = readFileSync(cluster.kubeconfig, "utf8").replace(cluster.token, token);
    writeFileSync(join(cluster.folder, "operator.kubeconfig"), kubeconfig);
    cluster.startControllerManager();
    await startOperator();
  });
  afterAll(async () => {
    operator?.kill("SIGKILL");
    await cluster?.stop();
  });

  async function setUp() {
    const { client, namespace, requests } = await freshClient(cluster);
    const [playlists, maps] = [client.resource(Playlist), client.resource(ConfigMap)];
    const index = maps.inNamespace(home);
    /** Everything that the operator keeps for the Playlist named "mix". */
    async function state() {
      const playlist = await playlists.getIfExists("mix");
      const { observedGeneration, conditions } = playlist?.status ?? {};
      return {
        status: playlist && `${observedGeneration} ${conditions?.[0].status} ${conditions?.[0].reason}`,
        tracks: Object.fromEntries((await maps.list()).items.map(({ metadata, data }) => [metadata.name, data])),
        entry: (await index.getIfExists("playlists"))?.data?.[`${namespace}.mix`],
      };
    }
    const expectState = (expected: object) => expect.poll(state, patiently).toEqual(expected);
    return { client, namespace, requests, playlists, maps, index, state, expectState };
  }

  test("follows a Playlist through both versions, drift and deletion", async () => {
    const { client, namespace, playlists, maps, index, expectState } = await setUp();
    const alphas = client.resource(AlphaPlaylist);
    await alphas.create({
      metadata: { name: "mix" },
      spec: {
        tracks: [
          { name: "a", length: { value: 0, unit: "seconds" } },
          { name: "b", length: { value: 48, unit: "frames" } },
        ],
      },
    });
    const tracks = { "mix.a": { position: "0", seconds: "0" }, "mix.b": { position: "1", frames: "48" } };
    await expectState({ status: "1 True Synced", tracks, entry: "2" });
    const stored = await playlists.get("mix");
    expect(stored.spec.tracks).toEqual([track("a", 0), { name: "b", length: { frames: 48 } }]);
    expect((await maps.get("mix.a")).metadata.ownerReferences).toMatchObject([{ uid: stored.metadata.uid }]);

    await playlists.patch("mix", { merge: { spec: { tracks: [track("b", 2)] } } });
    const settled = { status: "2 True Synced", tracks: { "mix.b": { position: "0", seconds: "2" } }, entry: "1" };
    await expectState(settled);
    const [alpha] = (await alphas.list()).items;
    expect(alpha.spec.tracks).toEqual([{ name: "b", length: { value: 2, unit: "seconds" } }]);

    for (const drift of [
      () => maps.delete("mix.b"),
      () => maps.patch("mix.b", { merge: { data: { seconds: "9" } } }),
      () => maps.patch("mix.b", { merge: { metadata: { labels: null }, data: { seconds: null } } }),
      () => index.patch("playlists", { merge: { data: { [`${namespace}.mix`]: null } } }),
      () => index.delete("playlists"),
    ]) {
      await drift();
      await expectState(settled);
    }
    expect((await playlists.get("mix")).metadata.resourceVersion).toBe(alpha.metadata.resourceVersion);

    await alphas.delete("mix");
    await expectState({ tracks: {} });
  });

  test("leaves someone else's ConfigMap alone, and says so", async () => {
    const { client, playlists, maps, expectState } = await setUp();
    await maps.create({ metadata: { name: "mix.a" }, data: { theirs: "" } });
    await playlists.create({ metadata: { name: "mix" }, spec: { tracks: [track("a", 1)] } });
    await expectState({ status: "1 False NameTaken", tracks: { "mix.a": { theirs: "" } }, entry: "1" });
    const events = async () => (await client.resource(Event).list()).items;
    await expect.poll(events, patiently).toMatchObject([{ reason: "NameTaken", message: "not ours: mix.a" }]);
    await maps.delete("mix.a");
    await expectState({ status: "1 True Synced", tracks: { "mix.a": { position: "0", seconds: "1" } }, entry: "1" });
  });

  test("removes the entry of a Playlist whose finalizer was taken off by hand", async () => {
    const { playlists, expectState } = await setUp();
    await playlists.create({ metadata: { name: "mix" }, spec: {} });
    await expectState({ status: "1 True Synced", tracks: {}, entry: "0" });
    await playlists.patch("mix", { merge: { metadata: { finalizers: null } } });
    await playlists.delete("mix");
    await expectState({ tracks: {} });
  });

  test("refuses a missing Secret in either version, but a lost one does not block deletion", async () => {
    const { client, playlists, expectState } = await setUp();
    const playlist = { metadata: { name: "mix" }, spec: { secretName: "key" } };
    for (const handle of [playlists, client.resource(AlphaPlaylist)]) {
      const error = await failure(handle.create(playlist));
      expect(error).toSatisfy(isForbidden);
      expect(error.message).toContain('no Secret "key"');
    }
    await client.resource(Secret).create({ metadata: { name: "key" } });
    await playlists.create(playlist);
    await expectState({ status: "1 True Synced", tracks: {}, entry: "0" });
    await client.resource(Secret).delete("key");
    await playlists.delete("mix");
    await expectState({ tracks: {} });
  });

  test("answers from its cache of Secrets, which holds only names", async () => {
    const { client, namespace, requests } = await setUp();
    await client.resource(Secret).create({ metadata: { name: "key", annotations: { copy: "hush" } } });
    const manager = createManager(client, { name: "test", logger: recordLog().logger });
    const secrets = secretNames(manager);
    const synced = new AbortController();
    manager.add(() => synced.abort());
    await manager.run({ signal: synced.signal });
    requests.length = 0;
    const object = { apiVersion: Playlist.apiVersion, kind: "Playlist", spec: { secretName: "key" } };
    const request = { uid: "1", operation: "CREATE", namespace, object };
    const body = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
    expect((await (await post(validatePlaylists(client, secrets), body)).json()).response.allowed).toBe(true);
    expect(requests).toEqual([]);
    expect(JSON.stringify(secrets.list())).not.toContain("hush");
  });

  test("lets the server word the refusal of an object that lacks required fields", async () => {
    const { client, playlists } = await setUp();
    for (const spec of [undefined, { tracks: [{ name: "a" }] }, { tracks: [{ name: "a", length: {} }] }]) {
      for (const handle of [playlists, client.resource(AlphaPlaylist)]) {
        expect(await failure(handle.create({ metadata: { name: "mix" }, spec } as any))).toSatisfy(isInvalid);
      }
    }
  });

  test.each([
    ["before it removes the index entry", "configmaps", "1"],
    ["before it removes the finalizer", "playlists", undefined],
  ])("finishes a deletion after being killed %s", async (_, resource, entry) => {
    const { client, namespace, playlists, index, state, expectState } = await setUp();
    await playlists.create({ metadata: { name: "mix" }, spec: { tracks: [track("a", 1)] } });
    await expectState({ status: "1 True Synced", tracks: { "mix.a": { position: "0", seconds: "1" } }, entry: "1" });

    // A webhook of the test's own kills the operator in the middle of that write.
    let killed: Promise<unknown> | undefined;
    const trap = createValidatingWebhook("*", async ({ dryRun }) => {
      if (killed) return allow();
      if (!dryRun) await (killed = endOperator("SIGKILL"));
      return deny("trapped");
    });
    const tls = loopbackTls(cluster);
    const url = `https://127.0.0.1:${await listen(createServer(tls, toNodeListener(trap)))}/`;
    const rule = { resources: [resource], operations: ["UPDATE"] };
    await client
      .resource(ValidatingWebhookConfiguration)
      .create(registration(namespace, url, tls.cert, rule, { failurePolicy: "Ignore" }));
    const [handle, name] = resource === "playlists" ? [playlists, "mix"] : [index, "playlists"];
    const probe = () => handle.patch(name, { merge: {} }, { dryRun: true }).catch((error) => error.message);
    await expect.poll(probe, patiently).toContain("trapped");

    await playlists.delete("mix");
    await expect.poll(() => operator.signalCode, patiently).toBe("SIGKILL");
    expect(await state()).toMatchObject({ status: "1 True Synced", entry });
    // This spares the wait for it to expire.
    await client.resource(Lease, { namespace: home }).delete("playlist-operator");
    await startOperator();
    await expectState({ tracks: {} });
    await client.resource(ValidatingWebhookConfiguration).delete(namespace);
  });

  test("exits by itself on SIGTERM, after which the server cannot convert or admit", async () => {
    const { client, playlists } = await setUp();
    const playlist = { metadata: { name: "mix" }, spec: {} };
    expect(await endOperator("SIGTERM")).toBe(0);
    expect((await client.resource(Lease, { namespace: home }).get("playlist-operator")).spec?.holderIdentity).toBe("");
    expect(log).toContain('"message":"stopped"');
    expect(log).not.toMatch(/forbidden/i);
    expect((await failure(client.resource(AlphaPlaylist).create(playlist))).message).toContain("conversion webhook");
    expect((await failure(playlists.create(playlist))).message).toContain("failed calling webhook");
  });

  test("runs from one command", async () => {
    const { code, stdout } = await runSource("scripts/example.ts", []);
    expect(stdout).toMatch(/no Secret "licence".*"frames":240.*"default.morning":"2".*playlists \{\}\n$/s);
    expect(code).toBe(0);
  });
});
