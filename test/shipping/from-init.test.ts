// From an empty folder to an installed and upgraded operator, with the packed package.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { Deployment } from "kubewire/apps/v1";
import { Secret } from "kubewire/core/v1";
import { parseYaml } from "kubewire/yaml";
import { expect, onTestFinished, test, vi } from "vitest";
import { failure, freshClient } from "../client/support.js";
import { copyInstalledProject } from "../package/installed.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedCluster } from "../support/shared-cluster.js";
import { startPod, startService } from "./pods.js";
import { keepCalling, kubectlWith, newName, servedAt } from "./support.js";

const parent = scratchFolders(tmpdir())();
const project = join(parent, "shop-operator");
const slowly = { ...patiently, interval: 200 };

function edit(file: string, ...changes: [string, string][]) {
  let text = readFileSync(join(project, file), "utf8");
  for (const [before, after] of changes) {
    expect(text).toContain(before);
    text = text.replace(before, after);
  }
  writeFileSync(join(project, file), text);
}

/** A second version, in which `replicas` is called `size`, becomes the stored one. */
function addSecondVersion() {
  edit("site.ts", [
    "versions: { v1: { spec, status } },",
    `storage: "v2", conversion: "Webhook",
     versions: { v1: { spec, status }, v2: { spec: z.object({ image: z.string(), size: z.int() }), status } },`,
  ]);
  edit(
    "operator.ts",
    ["import { Site }", "import { Site, versions }"],
    ["{ allow,", "{ allow, createConversionWebhook,"],
    [
      "  return manager;",
      `manager.webhook("/convert", createConversionWebhook({
         hub: versions.v2,
         versions: [Site],
         converters: { v1: {
           toHub: ({ spec }) => ({ spec: { image: spec.image, size: spec.replicas ?? 1 } }),
           fromHub: ({ spec }) => ({ spec: { image: spec.image, replicas: spec.size } }),
         } },
       }));
       manager.migrateStorage(versions.v2);
       return manager;`,
    ],
  );
}

test.runIf(has("cluster"))(
  "an operator goes from init to a cluster and through its life",
  { timeout: 280_000 },
  async () => {
    const [cluster] = await Promise.all([sharedCluster(), copyInstalledProject(parent)]);
    await succeed(join(parent, "node_modules/.bin/kubewire"), ["init", project]);
    // In place of `npm install`, the project gets kubewire from its parent folder, and its tools from this checkout.
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
    expect(existsSync(resolve(project, dependencies.kubewire.replace("file:", "")))).toBe(true);
    mkdirSync(join(project, "node_modules/@types"), { recursive: true });
    for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
      if (name !== "kubewire")
        symlinkSync(resolve("node_modules", name), join(project, "node_modules", name), "junction");
    }
    // The server is shared, so the group must be this test's own.
    const group = `${newName()}.example.com`;
    edit("site.ts", ['"example.com"', `"${group}"`]);

    const { client } = await freshClient(cluster);
    const [namespace, service] = [newName(), await startService()];
    const env = { PATH: resolve("node_modules/.bin") + delimiter + process.env.PATH, KUBECONFIG: join(parent, "none") };
    const npmRun = (...args: string[]) => succeed("npm", ["run", "-s", ...args], { cwd: project, env });
    const configurations = client.resource(ValidatingWebhookConfiguration);
    onTestFinished(async () => void (await configurations.delete(`shop-operator.${namespace}`).catch(() => {})));

    /** Builds and applies the project, starts its new pods together, and then ends the old ones. */
    async function release() {
      const [{ stdout }] = await Promise.all([
        npmRun("manifests", "--", `--namespace=${namespace}`, `--url=${service.url}`),
        npmRun("bundle"),
      ]);
      const objects = parseYaml(stdout) as object[];
      await kubectlWith(cluster, objects, "apply", "--server-side");
      const deployment = await client.resource(Deployment, { namespace }).get("shop-operator");
      const bundle = readFileSync(join(project, "dist/operator.mjs"), "utf8");
      const starting = Array.from({ length: deployment.spec!.replicas! }, () =>
        startPod(cluster, client, deployment, bundle),
      );
      const old = service.endpoints;
      service.endpoints = await Promise.all(starting);
      for (const code of await Promise.all(old.map((pod) => pod.terminate()))) expect(code).toBe(0);
      return service.endpoints;
    }
    const first = await release();
    expect(first).toHaveLength(2);

    // Creation
    const sites = client.resource(await client.resolve({ apiVersion: `${group}/v1`, kind: "Site" }));
    const blog = { metadata: { name: "blog" }, spec: { image: "nginx", replicas: 2 } };
    await vi.waitFor(() => sites.apply(blog, { fieldManager: "user" }), slowly);
    await client.resource(Deployment).waitFor("blog", ({ spec }) => spec?.replicas === 2);
    await sites.waitFor("blog", ({ status }: any) => status?.observedGeneration === 1);
    const metrics = await Promise.all(first.map((pod) => pod.metrics()));
    expect(
      metrics.filter((text) => text.includes('leader_election_master_status{name="shop-operator"} 1')),
    ).toHaveLength(1);

    // A denied update
    const scale = (replicas: number, dryRun = false) =>
      sites.patch("blog", { merge: { spec: { replicas } } }, { dryRun });
    expect((await failure(scale(0))).message).toContain("denied the request: scale a Site to one replica");

    // A renewal of the certificate
    const secrets = client.resource(Secret, { namespace });
    const secretName = "shop-operator-webhook-certificate";
    const served = () => Promise.all(first.map(({ webhooksPort }) => servedAt(webhooksPort)));
    const old = (await secrets.get(secretName)).data!["tls.crt"];
    expect(await served()).toEqual([old, old]);
    const stopCalling = keepCalling(() => scale(3, true));
    await secrets.delete(secretName);
    const { data } = await secrets.waitFor(secretName, ({ data }) => data);
    expect(data!["tls.crt"]).not.toBe(old);
    await expect.poll(served, slowly).toEqual([data!["tls.crt"], data!["tls.crt"]]);
    expect(await stopCalling()).toEqual([]);

    // A change of the stored version
    addSecondVersion();
    const second = await release();
    const crds = client.resource(CustomResourceDefinition);
    await crds.waitFor(`sites.${group}`, ({ status }) => `${status?.storedVersions}` === "v2");
    const body = JSON.stringify({ key: btoa(`/registry/${group}/sites/${client.namespace}/blog`) });
    const { kvs } = await (await fetch(`${cluster.etcdUrl}/v3/kv/range`, { method: "POST", body })).json();
    expect(JSON.parse(atob(kvs[0].value))).toMatchObject({ apiVersion: `${group}/v2`, spec: { size: 2 } });
    await scale(5);
    await client.resource(Deployment).waitFor("blog", ({ spec }) => spec?.replicas === 5);

    // Deletion. This server collects no garbage, so the owner reference stands for the child's removal.
    const { uid } = (await sites.get("blog")).metadata;
    expect((await client.resource(Deployment).get("blog")).metadata.ownerReferences).toMatchObject([
      { uid, controller: true },
    ]);
    await sites.delete("blog", { wait: true });
    expect(await sites.getIfExists("blog")).toBeUndefined();

    for (const code of await Promise.all(second.map((pod) => pod.terminate()))) expect(code).toBe(0);
    for (const pod of [...first, ...second]) expect(pod.log()).not.toMatch(/forbidden/i);
  },
);
