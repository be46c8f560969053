import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { createInformer } from "kubewire/informer";
import { validate } from "kubewire/schema";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serve } from "../client/support.js";
import {
  compilerErrors,
  crd,
  filesIn,
  generateInto,
  integer,
  kubewire,
  list,
  object,
  string,
  version,
} from "../crd/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";

const scratch = scratchFolders();
const [shop, depot] = ["shop.openapi.example.com", "depot.openapi.example.com"];
const spec = object(
  {
    count: { ...integer, default: 0 },
    item: { ...string, enum: ["tea", "rice"], description: "What is ordered." },
    note: { ...string, nullable: true },
    port: { "x-kubernetes-int-or-string": true, anyOf: [integer, string] },
    lines: list(object({ a: string, b: string }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] })),
    empty: { type: "object" },
    anything: { "x-kubernetes-preserve-unknown-fields": true },
  },
  { required: ["item"], "x-kubernetes-validations": [{ rule: "self.count < 10" }] },
);
const root = object({ spec, status: object({ observedGeneration: integer, total: integer }) });
const orders = crd(spec, {
  group: shop,
  kind: "Order",
  versions: [version("v1", root, { subresources: { status: {} } })],
});
const crates = crd(object({ size: integer }), { group: depot, kind: "Crate", scope: "Cluster" });

describe.runIf(has("cluster"))("kubewire api --from-cluster", () => {
  let cluster: SharedCluster;
  beforeAll(async () => {
    cluster = await sharedCluster({ crds: [orders, crates] });
    // The server publishes a CRD's OpenAPI a moment after it serves the CRD.
    for (const group of [shop, depot])
      while ((await cluster.request(`/openapi/v3/apis/${group}/v1`)).status !== 200) await sleep(100);
  });

  /**
   * A kubeconfig for a proxy that acts as a user without rights, and hides the groups of other tests. `answer` may
   * give a status and a body in place of the server's.
   */
  async function throughProxy(answer: (path: string) => [number, string] | false = () => false) {
    const server = await serve(async ({ url = "", headers: { accept = "*/*" } }, response) => {
      const own = answer(url);
      if (own) return void response.writeHead(own[0], { "content-type": "application/json" }).end(own[1]);
      const { status, headers, body } = await cluster.request(url, {
        headers: { accept, authorization: "Bearer nobody-token" },
      });
      const value = JSON.parse(body.toString());
      value.groups &&= value.groups.filter(({ name }: any) => [shop, depot, "apps"].includes(name));
      response.writeHead(status, { "content-type": headers["content-type"] }).end(JSON.stringify(value));
    });
    const path = join(scratch(), "kubeconfig");
    const config = {
      clusters: [{ name: "a", cluster: { server } }],
      contexts: [{ name: "a", context: { cluster: "a" } }],
      "current-context": "a",
    };
    writeFileSync(path, JSON.stringify(config));
    return path;
  }

  const generate = (kubeconfig: string, out: string, ...more: string[]) =>
    kubewire(["api", "--from-cluster", "--kubeconfig", kubeconfig, "--out", out, ...more], "", {
      no_proxy: "*",
      NO_PROXY: "*",
    });

  const depotIsDown = (path: string): [number, string] | false => path.includes(depot) && [503, "service unavailable"];

  test("gives a user who cannot read CRDs every group that is not built in, with the types of kubewire crd", async () => {
    const asNobody = { headers: { authorization: "Bearer nobody-token" } };
    expect((await cluster.request("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", asNobody)).status).toBe(
      403,
    );
    const out = scratch();
    expect(await generate(await throughProxy(), out)).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("warning"),
    });
    expect(Object.keys(filesIn(out)).sort()).toEqual([`${depot}/v1.ts`, "scheme.ts", `${shop}/v1.ts`]);
    const nestedTypesIn = (folder: string) =>
      readFileSync(join(folder, shop, "v1.ts"), "utf8").match(
        /^export type (Order(Spec|Status)\w*|Order_Stored) =.*?;\n\n/gms,
      );
    const fromCrd = nestedTypesIn(generateInto(scratch(), orders));
    expect(fromCrd!.length).toBeGreaterThan(4);
    expect(nestedTypesIn(out)).toEqual(fromCrd);
    expect(await compilerErrors(out)).toBe("");
  });

  test("gives kinds that work with the client, select, an informer, a controller and validate", async () => {
    const out = scratch();
    await generate(cluster.kubeconfig, out, "--groups", shop);
    const { Order } = await import(join(out, shop, "v1.ts"));
    expect(Order).toMatchObject({ plural: "orders", singular: "order", scope: "Namespaced" });
    expect(validate(Order, { metadata: { name: "a" }, spec: { item: "tea", count: 10 } }).issues).toMatchObject([
      { path: "spec" },
    ]);

    const client = await connect({ kubeconfig: cluster.kubeconfig });
    onTestFinished(() => client.close());
    const handle: any = client.resource(Order, { namespace: "default" });
    await handle.create({ metadata: { name: "first" }, spec: { item: "tea" } });
    const informer = createInformer(handle.select({ spec: { count: true } }));
    await informer.start();
    expect(informer.list()).toMatchObject([{ spec: { count: 0 } }]);
    expect((informer.list()[0] as any).spec).toEqual({ count: 0 });
    await informer.stop();

    const manager = createManager(client, {
      name: "openapi-test",
      namespace: "default",
      leaderElection: false,
    } as never);
    manager.controller(Order, {
      reconcile: async (_: unknown, context: any) => void (await context.setStatus({ total: 7 })),
    } as never);
    const stopping = new AbortController();
    const running = manager.run({ signal: stopping.signal });
    onTestFinished(() => (stopping.abort(), running));
    await expect
      .poll(async () => (await handle.get("first")).status, patiently)
      .toEqual({ total: 7, observedGeneration: 1 });
  });

  test("reports a group that is down, generates the others, and keeps its module from an earlier run", async () => {
    const out = scratch();
    const down = await throughProxy(depotIsDown);
    expect(await generate(down, out)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/warning: cannot read depot.openapi.example.com\/v1: .*503/),
    });
    expect(Object.keys(filesIn(out)).sort()).toEqual(["scheme.ts", `${shop}/v1.ts`]);
    await generate(await throughProxy(), out);
    const before = filesIn(out)[`${depot}/v1.ts`];
    await generate(down, out);
    expect(filesIn(out)[`${depot}/v1.ts`]).toBe(before);
  });

  test("reports a group whose document is broken", async () => {
    const broken = await throughProxy((path) => path === `/openapi/v3/apis/${depot}/v1` && [200, '{"a":1}']);
    expect(await generate(broken, scratch())).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/depot.*is not OpenAPI/),
    });
  });

  test("gives a kind that the document lacks an open type, and says so", async () => {
    const empty = await throughProxy((path) => path === `/openapi/v3/apis/${depot}/v1` && [200, '{"openapi":"3.0.0"}']);
    const out = scratch();
    expect((await generate(empty, out)).stderr).toMatch(/warning: depot.openapi.example.com\/v1 Crate has no schema/);
    expect((await import(join(out, depot, "v1.ts"))).Crate).toMatchObject({ plural: "crates", listKind: "CrateList" });
  });

  test.each([
    [
      "a group that was asked for is down",
      depotIsDown,
      ["--groups", `${shop},${depot}`],
      /error: cannot read depot.*503/,
    ],
    [
      "a group that was asked for is not served",
      undefined,
      ["--groups", "none.example.com"],
      /serves no kind in the group/,
    ],
    [
      "every group is down",
      (path: string): [number, string] | false => path.includes("example.com") && [404, ""],
      [],
      /found no kind/,
    ],
  ])("writes nothing if %s", async (_, answer, flags, message) => {
    const out = join(scratch(), "out");
    expect(await generate(await throughProxy(answer), out, ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
    expect(existsSync(out)).toBe(false);
  });
});
