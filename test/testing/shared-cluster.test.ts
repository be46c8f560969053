import { describe, expect, test } from "vitest";
import { has } from "../support/requirements.js";
import { sharedCluster } from "../support/shared-cluster.js";

describe.runIf(has("cluster"))("the suites' shared server", () => {
  test("is started once, and gives each caller a folder", async () => {
    const [first, second] = await Promise.all([sharedCluster(), sharedCluster()]);
    expect(second.url).toBe(first.url);
    expect(second.folder).not.toBe(first.folder);
  });

  test("serves a caller's CRDs", async () => {
    const group = "shared-cluster.example.com";
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    const spec = { group, scope: "Namespaced", names: { kind: "Kite", plural: "kites" }, versions };
    const cluster = await sharedCluster({ crds: [{ metadata: { name: `kites.${group}` }, spec }] });
    expect(JSON.parse(await cluster.kubectl("get", `kites.${group}`, "-ojson")).items).toEqual([]);
  });
});
