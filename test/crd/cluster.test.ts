import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "kubewire/client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { has } from "../support/requirements.js";
import { notStructural } from "./not-structural.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import {
  compilerErrors,
  crd,
  crdsPath,
  emitted,
  filesIn,
  generateInto,
  integer,
  kubewire,
  object,
  post,
  string,
  version,
} from "./support.js";

const scratch = scratchFolders();
const source = object({ url: string, path: string }, { oneOf: [{ required: ["url"] }, { required: ["path"] }] });
const root = object({
  spec: object({ size: { ...integer, default: 1, minimum: 0 }, source }),
  status: object({ size: integer }),
});
const subresources = { status: {}, scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size" } };
// Other tests have CRDs on the same server.
const groups = ["crd.example.com", "other.crd.example.com"];
const widget = crd(
  {},
  {
    group: groups[0],
    names: { kind: "Widget", plural: "widgets", shortNames: ["wg"] },
    versions: [version("v1", root, { subresources }), version("v2", root)],
  },
);
const crds = [widget, crd(string, { kind: "Gadget", group: groups[1], scope: "Cluster" })];

describe.runIf(has("cluster"))("with the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => {
    cluster = await sharedCluster({ crds });
  });

  test("--from-cluster and kubectl's List give what the files give", async () => {
    const expected = emitted(JSON.stringify(crds)).files;
    const out = scratch();
    expect(
      await kubewire([
        "crd",
        "--from-cluster",
        "--kubeconfig",
        cluster.kubeconfig,
        "--out",
        out,
        "--groups",
        ...groups,
      ]),
    ).toMatchObject({
      code: 0,
    });
    expect(filesIn(out)).toEqual(Object.fromEntries(expected));
    expect(
      emitted(await cluster.kubectl("get", "crd", ...crds.map(({ metadata }) => metadata.name), "-o", "yaml")).files,
    ).toEqual(expected);
  });

  test("validate --from-cluster", async () => {
    const manifest = "apiVersion: crd.example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {size: one}";
    const { code, stdout } = await kubewire(["validate", "-", "--from-cluster", "--groups", ...groups], manifest, {
      KUBECONFIG: cluster.kubeconfig,
    });
    expect(code).toBe(1);
    expect(stdout.split("\n")[0]).toBe("<stdin>:4: error: Widget/a: spec.size: must be of type integer, not string");
  });

  test("the facts are those of discovery", async () => {
    const { kinds } = await import(join(generateInto(scratch(), ...crds), "scheme.ts"));
    for (const kind of kinds.filter((each: any) => !each.isList)) {
      const { resources } = JSON.parse((await cluster.request(`/apis/${kind.apiVersion}`)).body.toString());
      const verbs = Object.fromEntries(resources.map((each: any) => [each.name, each.verbs.toSorted()]));
      const below = Object.entries<any>(kind.subresources).map(([name, each]) => [
        `${kind.plural}/${name}`,
        each.verbs,
      ]);
      expect(verbs).toEqual({ [kind.plural]: kind.verbs, ...Object.fromEntries(below) });
      const { singularName, namespaced, shortNames = [] } = resources.find(({ name }: any) => name === kind.plural);
      expect([singularName, namespaced, shortNames]).toEqual([
        kind.singular,
        kind.scope === "Namespaced",
        kind.shortNames,
      ]);
    }
  });

  test("generated kinds work with the client, and the program compiles", async () => {
    const folder = generateInto(scratch(), ...crds);
    const program = `
      import type { Client } from "kubewire/client";
      import { Widget } from "./crd.example.com/v1.js";
      import { Gadget } from "./other.crd.example.com/v1.js";

      export async function run(client: Client) {
        const widgets = client.resource(Widget, { namespace: "default" });
        const created = await widgets.create({ metadata: { name: "a" }, spec: { source: { url: "u" } } });
        await widgets.patch("a", { merge: { spec: { source: { url: null, path: "p" } } } });
        await widgets.scale.patch("a", { merge: { spec: { replicas: 3 } } });
        await widgets.status.patch("a", { merge: { status: { size: 2 } } });
        const { items } = await widgets.list();
        let watched: string | undefined;
        for await (const { object } of widgets.watch({ resourceVersion: created.metadata.resourceVersion })) {
          watched = object.spec?.source?.path;
          break;
        }
        const gadget = await client.resource(Gadget).apply({ metadata: { name: "g" }, spec: "s" }, { fieldManager: "test" });
        return [created.spec?.size, items[0]?.spec, items[0]?.status, watched, gadget.spec];
      }`;
    expect(await compilerErrors(folder, program)).toBe("");
    const client = await connect({ kubeconfig: cluster.kubeconfig });
    onTestFinished(() => client.close());
    const { run } = await import(join(folder, "program.ts"));
    expect(await run(client)).toEqual([1, { size: 3, source: { path: "p" } }, { size: 2 }, "p", "s"]);
  });

  test.each(notStructural)("it too refuses a schema of which we say: %s", async (_, schema) => {
    const { status } = await post(
      cluster,
      `${crdsPath}?dryRun=All`,
      crd({}, { group: groups[0], kind: "Refused", versions: [version("v1", schema)] }),
    );
    expect(status).toBe(422);
  });

  test("YAML means to us what it means to kubectl", async () => {
    const file = join(scratch(), "crd.yaml");
    const values =
      "[yes, N, oFF, 0644, 0o17, 0x1F, 089, 1_000, 1e3, .5, 12:30, 2026-01-02, ~, =, {on: 1, 010: 2}, {p: 0, <<: [{p: 1}, {p: 2, q: 2}], q: 3}]";
    const text = `# YAML\n${JSON.stringify(crd({ "x-kubernetes-preserve-unknown-fields": true, default: "VALUES" }, { group: groups[0], kind: "Scalar" })).replace('"VALUES"', values)}`;
    writeFileSync(file, text);
    expect(emitted(text).files).toEqual(
      emitted(await cluster.kubectl("create", "--dry-run=server", "-o", "json", "-f", file)).files,
    );
  });
});
