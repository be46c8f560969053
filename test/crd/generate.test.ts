import { join } from "node:path";
import { validate } from "kubewire/schema";
import { expect, test } from "vitest";
import { scratchFolders } from "../support/scratch.js";
import { compilerErrors, crd, filesIn, generateInto, integer, list, object, open, string, version } from "./support.js";

const scratch = scratchFolders();
const either = [{ required: ["a"] }, { required: ["b"] }];
const awkward = ["../up", 'a"b', "a'b`${c}", "*/", "line\nbreak", "__proto__", "", "é", "1st"];

const spec = object(
  {
    pod_name: object({ a: string }),
    podName: object({ b: string }),
    operator: { ...string, enum: ["!=", "=~", "replace", "Replace"] },
    level: { ...integer, enum: [1, -2], nullable: true },
    port: { "x-kubernetes-int-or-string": true },
    quantity: { "x-kubernetes-int-or-string": true, anyOf: [integer, string] },
    note: { ...string, nullable: true, description: "Ends */ here; globalThis.escaped = true; /*\n@deprecated no" },
    action: { ...string, pattern: "^(?i)(abort|warn)?$" },
    mode: { ...string, oneOf: [{ enum: ["a"] }, { enum: ["b"] }] },
    anything: open,
    partlyOpen: object({ known: integer }, open),
    template: { type: "object", "x-kubernetes-embedded-resource": true, ...open },
    limits: { type: "object", additionalProperties: list(object({ max: integer })) },
    source: object({ a: string, b: integer, c: string }, { oneOf: either }),
    some: object({ a: string, b: integer }, { anyOf: either }),
    atMostOne: object({ a: string, b: integer }, { oneOf: [{ not: { anyOf: either } }, ...either] }),
    size: integer,
    defaulted: { ...integer, default: 1 },
    awkward: object(
      Object.fromEntries(awkward.map((name) => [name, object({ a: { ...string, enum: [name], default: name } })])),
    ),
  },
  { required: ["size", "defaulted"] },
);
const root = object({ spec, status: open }, { description: "A widget." });
const subresources = { status: {}, scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size" } };
const folder = generateInto(
  scratch(),
  crd(
    {},
    {
      names: { kind: "Widget", plural: "widgets", shortNames: ["wg"] },
      versions: [
        version("v1alpha1", root, { served: false }),
        version("v1beta1", root, { deprecated: true }),
        version("v1", root, { subresources }),
      ],
    },
  ),
  crd(object({ other: string }), { group: "other.example.com", scope: "Cluster" }),
  ...["WidgetSpec", "Object", "JSON", "lower-case"].map((kind) =>
    crd(object({ a: string }), { kind, group: "3.example.com" }),
  ),
  crd(object({ a: string }), { group: "3.example.com" }),
);
const load = (path: string) => import(join(folder, path));

test("there is a module for each group and served version, and a scheme", () => {
  expect(Object.keys(filesIn(folder)).sort()).toEqual([
    "3.example.com/v1.ts",
    "example.com/v1.ts",
    "example.com/v1beta1.ts",
    "other.example.com/v1.ts",
    "scheme.ts",
  ]);
});

test("a kind has its facts and JSON codecs, and no protobuf", async () => {
  const { Widget, WidgetList } = await load("example.com/v1.ts");
  expect(Widget).toMatchObject({
    apiVersion: "example.com/v1",
    plural: "widgets",
    singular: "widget",
    scope: "Namespaced",
    shortNames: ["wg"],
    storage: true,
    list: WidgetList,
    subresources: { status: { kind: "Widget" }, scale: { apiVersion: "autoscaling/v1", kind: "Scale" } },
  });
  expect(Widget.fromJson(Widget.toJson({ spec: { size: 1 } }))).toEqual({
    apiVersion: "example.com/v1",
    kind: "Widget",
    spec: { size: 1 },
  });
  expect(Widget).not.toHaveProperty("toProtobuf");
  expect((await load("example.com/v1beta1.ts")).Widget).toMatchObject({ storage: false, storageVersion: "v1" });
});

test("the same kind name in two groups does not clash", async () => {
  const { findKind } = await load("scheme.ts");
  expect(["example.com/v1", "other.example.com/v1"].map((apiVersion) => findKind(apiVersion, "Widget").scope)).toEqual([
    "Namespaced",
    "Cluster",
  ]);
});

test("a generated kind validates, with RE2 patterns", async () => {
  const { Widget } = await load("example.com/v1.ts");
  const paths = (action: string) =>
    validate(Widget, { metadata: { name: "a" }, spec: { size: 1, action } }).issues.map(({ path }) => path);
  expect([paths("ABORT"), paths("stop")]).toEqual([[], ["spec.action"]]);
});

test("descriptions become JSDoc, and they and names stay text", async () => {
  const { Widget } = await load("example.com/v1.ts");
  expect(globalThis).not.toHaveProperty("escaped");
  expect(Object.keys(Widget.schema.properties.spec.properties.awkward.properties).sort()).toEqual(awkward.toSorted());
  const files = filesIn(folder);
  expect(files["example.com/v1.ts"]).toContain("/** A widget. */\nexport type Widget =");
  expect(files["example.com/v1.ts"]).not.toContain(" @deprecated");
  expect(files["example.com/v1beta1.ts"]).toContain(" * @deprecated\n */\nexport type Widget =");
});

test("the types say what the schema says", async () => {
  const program = `
    import type { JsonValue, Resource } from "kubewire";
    import { Pod } from "kubewire/core/v1";
    import type { ObjectMeta } from "kubewire/meta/v1";
    import { assertRoundTrip, prune, validate } from "kubewire/schema";
    import * as clashing from "./3.example.com/v1.js";
    import { Widget, type WidgetSpec, type WidgetSpecLimits } from "./example.com/v1.js";
    import { Widget as Other } from "./other.example.com/v1.js";

    type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
    type Spec = Required<WidgetSpec>;
    const same: true[] = [] as [
      Same<Spec["pod_name"], { a?: string }>,
      Same<Spec["podName"], { b?: string }>,
      Same<Spec["operator"], "!=" | "=~" | "replace" | "Replace">,
      Same<Spec["level"], 1 | -2 | null>,
      Same<Spec["port"], number | string>,
      Same<Spec["quantity"], number | string>,
      Same<Spec["note"], string | null>,
      Same<Spec["mode"], "a" | "b">,
      Same<Spec["anything"], JsonValue>,
      Same<Spec["limits"], { [key: string]: WidgetSpecLimits[] }>,
      Same<Spec["template"]["metadata"], ObjectMeta | undefined>,
      Same<Required<Widget>["status"], { [key: string]: JsonValue }>,
      Same<Required<Widget>["metadata"], ObjectMeta>,
      Same<Required<clashing.Widget>["spec"], clashing.WidgetSpec_2>,
      Same<typeof clashing.LowerCase.kind, "lower-case">,
      Same<ReturnType<typeof prune<Widget>>, Widget>,
    ] | [];
    const resource: Resource<Widget> = Widget;
    const valid: WidgetSpec[] = [
      { size: 1, partlyOpen: { known: 1, other: [null] }, template: { apiVersion: "v1", kind: "Pod", spec: {} } },
      { size: 1, source: { a: "", c: "" }, some: { a: "", b: 1 }, atMostOne: {} },
    ];
    const invalid: WidgetSpec[] = [
      // @ts-expect-error
      {},
      // @ts-expect-error
      { size: 1, surprise: 1 },
      // @ts-expect-error
      { size: 1, source: { a: "", b: 1 } },
      // @ts-expect-error
      { size: 1, source: { c: "" } },
      // @ts-expect-error
      { size: 1, some: {} },
      // @ts-expect-error
      { size: 1, atMostOne: { a: "", b: 1 } },
      // @ts-expect-error
      { size: 1, partlyOpen: { known: "" } },
      // @ts-expect-error
      { size: 1, template: { kind: "Pod" } },
    ];
    const size: number | undefined = prune(Widget, {}).spec?.size;
    await assertRoundTrip(Widget, Other, ({ spec }) => ({ spec: { other: spec?.action } }), () => ({}));
    // @ts-expect-error
    await assertRoundTrip(Widget, Other, () => ({ spec: { size: 1 } }), () => ({}));
    // @ts-expect-error
    Widget.toProtobuf;
    // @ts-expect-error
    prune(Pod, {});
  `;
  expect(await compilerErrors(folder, program)).toBe("");
});

test("a number field takes any large number, although an integer field does not", async () => {
  const number = { type: "number" };
  const weights = { type: "object", additionalProperties: object({ all: list(number) }) };
  const out = generateInto(scratch(), crd(object({ ratio: number, weights, size: integer })));
  const { Widget, WidgetList } = await import(join(out, "example.com/v1.ts"));
  const large = { ratio: 2 ** 60, weights: { a: { all: [0.5, -(2 ** 63)] } } };
  const json = Widget.toJson({ spec: Object.freeze(large) });
  expect(JSON.parse(json).spec).toEqual(large);
  expect(Widget.toJson(Widget.fromJson(json))).toBe(json);
  expect(Widget.toJson(Widget.fromJson('{"spec":{"ratio":1.152921504606847e18}}'))).toContain(`:${2 ** 60}}`);
  expect(WidgetList.toJson({ items: [{ spec: large }] })).toContain(JSON.stringify(large));
  expect(() => Widget.toJson({ spec: { ratio: 2 ** 60, size: 2 ** 61 } })).toThrow("spec.size: expected an integer");
  expect(await compilerErrors(out)).toBe("");
});
