import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInSchema } from "../../src/crd/built-in.js";
import { bundleForBrowser } from "../support/bundle.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedPath } from "../support/shared.js";
import {
  compilerErrors,
  crd,
  emitted,
  filesIn,
  generateInto,
  integer,
  kindsOf,
  list,
  object,
  objectsUnder,
  open,
  string,
  version,
} from "./support.js";

const scratch = scratchFolders();
const moduleOf = (...crds: object[]) => emitted(JSON.stringify(crds)).files.get("example.com/v1.ts")!;
const declaredIn = (text: string) => [...text.matchAll(/^export type (\w+) =/gm)].map(([, name]) => name);

describe("a shape that occurs several times", () => {
  const address = (description?: string) => object({ host: { ...string, description }, weight: integer });
  const widget = crd(object({ backends: list(object({ address: address("Far.") })), primary: address("Near.") }));
  const gear = crd(object({ to: address() }), { kind: "Gear" });

  test("is declared once, under its shortest path", () => {
    expect(declaredIn(moduleOf(widget))).toEqual([
      "Widget",
      "WidgetList",
      "WidgetSpec",
      "WidgetSpecBackends",
      "WidgetSpecPrimary",
    ]);
  });

  test("keeps each of its descriptions, with the path that it is about", () => {
    expect(moduleOf(widget)).toContain("In `Widget.spec.primary`: Near.");
    expect(moduleOf(widget)).toContain("In `Widget.spec.backends.address`: Far.");
  });

  test("keeps its name when another kind has it at a shorter path", () => {
    expect(declaredIn(moduleOf(widget, gear))).not.toContain("WidgetSpecPrimary");
    expect(moduleOf(widget, gear)).toContain("GearSpecTo as WidgetSpecPrimary,");
  });

  test("is another shape if it has another default or requires another field", () => {
    const spec = object({
      a: object({ host: string }),
      b: object({ host: { ...string, default: "x" } }),
      c: object({ host: string }, { required: ["host"] }),
    });
    expect(declaredIn(moduleOf(crd(spec)))).toEqual(
      expect.arrayContaining(["A", "B", "C"].map((key) => `WidgetSpec${key}`)),
    );
  });

  test("is declared in the most stable version, and exported by the others", async () => {
    const shared = object({ to: object({ port: { ...integer, default: 80 } }) });
    const versions = [
      version("v1beta1", object({ spec: object({ old: shared }) })),
      version("v1", object({ spec: object({ route: shared }) })),
    ];
    const folder = generateInto(scratch(), crd({}, { versions }));
    expect(declaredIn(filesIn(folder)["example.com/v1beta1.ts"]!)).not.toContain("WidgetSpecOld");
    const program = `
      import type { Stored } from "kubewire/client";
      import type { Widget, WidgetSpecOldTo } from "./example.com/v1beta1.js";
      const to: WidgetSpecOldTo = {};
      const port = (widget: Stored<typeof Widget>): number => widget.spec!.old!.to!.port;
    `;
    expect(await compilerErrors(folder, program)).toBe("");
  });

  test("has its schema printed once, and the kind's schema is whole", async () => {
    const part = object({ ["__proto__"]: { ...string, pattern: "^a-long-pattern-that-is-worth-sharing$" } });
    const twice = crd(
      object({
        a: part,
        b: list(part),
        description: { type: "object", ...open, description: "Gone.", default: { description: "Kept." } },
      }),
    );
    expect(moduleOf(twice).split("worth-sharing")).toHaveLength(2);
    const { Widget } = await import(join(generateInto(scratch(), twice), "example.com/v1.ts"));
    expect(JSON.stringify(Widget.schema)).toBe(JSON.stringify(kindsOf(twice)[0]!.schema));
  });
});

/** Statements that compile only if values pass both ways between a place in a CRD and a built-in type. */
const fitsBothWays = (place: string, builtIn: string) =>
  `{ const into = (value: ${builtIn}): ${place} => value; const from = (value: ${place}): ${builtIn} => value; }`;

const builtInImports = `
  import type * as apps from "kubewire/apps/v1";
  import type * as batch from "kubewire/batch/v1";
  import type * as core from "kubewire/core/v1";
  import type * as meta from "kubewire/meta/v1";
  import type * as policy from "kubewire/policy/v1";
  import type * as rbac from "kubewire/rbac/v1";
`;

describe("a copy of a built-in type", () => {
  const copyOf = (name: string, change: (copy: any) => unknown = () => {}) => {
    const copy = JSON.parse(JSON.stringify(builtInSchema(`kubewire:${name}`, expect.fail)));
    change(copy);
    return copy;
  };
  const exact = [
    "core/v1.Container",
    "core/v1.GRPCAction",
    "core/v1.PersistentVolumeClaim",
    "core/v1.PodTemplateSpec",
    "core/v1.ServiceSpec",
    "core/v1.Taint",
    "core/v1.Toleration",
    "core/v1.TypedLocalObjectReference",
    "core/v1.Volume",
    "apps/v1.StatefulSetSpec",
    "batch/v1.JobTemplateSpec",
    "meta/v1.LabelSelector",
    "policy/v1.PodDisruptionBudgetSpec",
    "rbac/v1.PolicyRule",
  ];
  const shortName = (name: string) => name.split(".")[1]!;
  const spec = object({
    ...Object.fromEntries(exact.map((name) => [shortName(name), copyOf(name)])),
    older: copyOf("Container", ({ properties }) => {
      delete properties.resizePolicy;
      delete properties.env.items.properties.valueFrom.properties.fileKeyRef;
    }),
    newer: copyOf("Container", ({ properties }) => {
      properties.future = string;
      properties.livenessProbe.properties.grpc.properties.authority = string;
    }),
    stricter: copyOf("Container", ({ required, properties }) => {
      required.push("image");
      properties.imagePullPolicy.enum = ["Always", "Never"];
      delete properties.tty;
    }),
    nameless: copyOf("Container", (copy) => delete copy.required),
    template: copyOf("PodTemplateSpec", ({ properties }) => (properties.metadata = { type: "object" })),
    condition: copyOf("Condition", ({ properties }) => (properties.status.enum = ["True", "False", "Unknown"])),
    ownDeployment: copyOf(
      "apps/v1.DeploymentSpec",
      ({ properties }) => (properties.template.properties.spec = object({ version: string })),
    ),
    partlyOpen: copyOf("PodSpec", ({ properties }) => (properties.affinity = open)),
    ownProbe: copyOf("Probe", (copy) => (copy.oneOf = [{ required: ["exec"] }, { required: ["grpc"] }])),
    header: object({ name: { ...string, enum: ["a"] }, value: string }, { required: ["name", "value"] }),
    ownCondition: object(
      {
        type: string,
        status: { ...string, enum: ["True"] },
        reason: string,
        message: string,
        lastTransitionTime: string,
      },
      { required: ["type", "status"] },
    ),
  });
  const folder = generateInto(scratch(), crd(spec));
  const text = filesIn(folder)["example.com/v1.ts"];

  test("is imported if it has the same fields", () => {
    expect(text).toContain("export type WidgetSpecContainer = coreV1.Container;");
    expect(text).toContain("export type WidgetSpecToleration = coreV1.Toleration;");
  });

  test("says what the CRD refuses or drops although the type takes it", () => {
    expect(text).toContain("The CRD lists no field here, so the server drops them all.");
    expect(text).toContain('The CRD allows only "Always", "Never".');
  });

  test("takes and gives built-in values, whatever its release, and promises only what the CRD has", async () => {
    const pairs = [
      ...exact.map((name) => [shortName(name), name.replace("/v1", "")]),
      ["older", "core.Container"],
      ["newer", "core.Container"],
      ["stricter", "core.Container"],
      ["template", "core.PodTemplateSpec"],
      ["condition", "meta.Condition"],
    ];
    const program = `${builtInImports}
      import type { WidgetSpec } from "./example.com/v1.js";
      type Spec = Required<WidgetSpec>;
      ${pairs.map(([key, builtIn]) => fitsBothWays(`Spec["${key}"]`, builtIn!)).join("\n")}
      const newer: Spec["newer"] = { name: "a", future: "", livenessProbe: { grpc: { port: 1, authority: "" } } };
      // @ts-expect-error
      const pruned: Spec["older"] = { name: "a", resizePolicy: [] };
      // @ts-expect-error
      const prunedBelow: Spec["older"] = { name: "a", env: [{ name: "a", valueFrom: { fileKeyRef: undefined } }] };
      const intoOpen = (value: core.PodSpec): Spec["partlyOpen"] => value;
      const intoNameless = (value: core.Container): Spec["nameless"] => value;
      // @ts-expect-error
      const fromNameless = (value: Spec["nameless"]): core.Container => value;
      // @ts-expect-error
      const ownSelector: Spec["ownDeployment"]["selector"] = null;
      // @ts-expect-error
      const ownProbe: Spec["ownProbe"] = {};
      // @ts-expect-error
      const header: Spec["header"] = { name: "b", value: "" };
      // @ts-expect-error
      const ownCondition: Spec["ownCondition"] = { type: "", status: "Maybe" };
    `;
    expect(await compilerErrors(folder, program)).toBe("");
  });
});

describe.runIf(has("shared"))("real CRDs", () => {
  const objects = has("shared") ? objectsUnder(sharedPath("crds")) : [];
  const folder = has("shared") ? generateInto(scratch(), ...objects) : "";

  test("give at most 1,400 types", () => {
    expect(Object.values(filesIn(folder)).flatMap(declaredIn).length).toBeLessThanOrEqual(1400);
  });

  test("give a Workflow that bundles to under 100 kB", async () => {
    const bundle = await bundleForBrowser('export { Workflow } from "./argoproj.io/v1alpha1.ts";', folder);
    expect(bundle.length).toBeLessThan(100_000);
  });

  test("compile under strict without any, take their examples as literals, and take and give built-in values", async () => {
    const literals = kindsOf(...objects).flatMap(({ apiVersion, kind, is }) =>
      objects
        .filter(is)
        .map((each) => `(${JSON.stringify(each, null, 1)}) satisfies import("./${apiVersion}.js").${kind};`),
    );
    expect(literals.length).toBeGreaterThan(0);
    for (const text of Object.values(filesIn(folder))) expect(text).not.toMatch(/^ *[\w"[][^*\n]{0,80}: any\b/m);

    const copies = {
      "monitoring.coreos.com/v1 Prometheus": {
        "spec.containers.0": "core.Container",
        "spec.volumes.0": "core.Volume",
        "spec.affinity": "core.Affinity",
        "spec.tolerations.0": "core.Toleration",
        "spec.topologySpreadConstraints.0": "core.TopologySpreadConstraint",
        "spec.securityContext": "core.PodSecurityContext",
        "spec.resources": "core.ResourceRequirements",
        "spec.imagePullSecrets.0": "core.LocalObjectReference",
        "spec.additionalScrapeConfigs": "core.SecretKeySelector",
        "spec.podMetadata": "meta.ObjectMeta",
        "spec.ruleSelector": "meta.LabelSelector",
        "spec.storage.ephemeral": "core.EphemeralVolumeSource",
        "spec.storage.volumeClaimTemplate": "core.PersistentVolumeClaim",
      },
      "argoproj.io/v1alpha1 Workflow": {
        "spec.volumes.0": "core.Volume",
        "spec.volumeClaimTemplates.0": "core.PersistentVolumeClaim",
        "spec.templates.0.sidecars.0": "core.Container",
        "spec.podDisruptionBudget": "policy.PodDisruptionBudgetSpec",
        "status.persistentVolumeClaims.0": "core.Volume",
      },
      "cert-manager.io/v1 Issuer": {
        "spec.acme.solvers.0.http01.ingress.podTemplate.spec.affinity": "core.Affinity",
        "spec.acme.solvers.0.http01.ingress.podTemplate.spec.securityContext": "core.PodSecurityContext",
      },
      "gateway.networking.k8s.io/v1 Gateway": { "status.conditions.0": "meta.Condition" },
      "cluster.x-k8s.io/v1beta2 Cluster": { "status.conditions.0": "meta.Condition" },
      "karpenter.sh/v1 NodePool": { "spec.template.spec.taints.0": "core.Taint" },
    };
    const assignments = Object.entries(copies).flatMap(([name, places]) => {
      const [apiVersion, kind] = name.split(" ");
      const typeAt = (path: string) =>
        path
          .split(".")
          .reduce(
            (type, key) => `NonNullable<${type}["${key}"]>`.replace('["0"]', "[0]"),
            `import("./${apiVersion}.js").${kind}`,
          );
      return Object.entries(places).map(([path, builtIn]) => fitsBothWays(typeAt(path), builtIn));
    });
    expect(await compilerErrors(folder, [builtInImports, ...assignments, ...literals].join("\n"))).toBe("");
  });
});
