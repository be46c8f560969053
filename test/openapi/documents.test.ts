import { select } from "kubewire";
import { validate } from "kubewire/schema";
import { describe, expect, test } from "vitest";
import { compilerErrors, integer, list, object, string } from "../crd/support.js";
import { scratchFolders } from "../support/scratch.js";
import { asVersion3, filesOf, goKind, mark, meta, modelOf, ref, shop, swagger, written } from "./support.js";

const scratch = scratchFolders();
const generated = (...args: Parameters<typeof modelOf>) => written(scratch(), modelOf(...args))();
const moduleText = (document: object) => filesOf(modelOf(document))["shop.example.com/v1.ts"]!;
const billing = (name: string) => `com.github.acme.api.billing.v2.${name}`;
const awkward = ['a"b', "*/", "line\nbreak", "__proto__", "`${x}`", "$ref"];

const everything = swagger(
  object(
    {
      // As Go's generator writes plain values, pointers, slices, maps and times.
      item: { ...string, default: "" },
      count: { ...integer, default: 0 },
      currency: { ...string, default: "EUR" },
      note: { ...string, description: "Ends */ here; globalThis.escaped = true; /*" },
      limit: integer,
      carrier: { ...string, enum: ["Post"] },
      tags: list({ ...string, default: "" }),
      prices: { type: "object", additionalProperties: ref("io.k8s.apimachinery.pkg.api.resource.Quantity") },
      payer: ref(shop("Party")),
      seller: ref(shop("Party"), { default: {} }),
      placed: ref(meta("Time"), { default: {} }),
      phase: { ...string, default: "", enum: ["New", "Paid"] },
      port: ref("io.k8s.apimachinery.pkg.util.intstr.IntOrString"),
      manifest: ref(shop("Manifest")),
      container: ref("io.k8s.api.core.v1.Container"),
      route: ref("io.k8s.networking.gateway.v1.Container"),
      retired: ref("io.k8s.api.core.v1.RetiredSource"),
      parts: ref(shop("Part")),
      account: ref(billing("Party")),
      kindName: ref(shop("OrderKind")),
      digit: ref("3d.model"),
      // As people write documents.
      gift: { allOf: [ref(shop("Party")), object({ message: string }, { required: ["message"] })] },
      size: { type: ["string", "number", "null"] },
      awkward: object(Object.fromEntries(awkward.map((key) => [key, { ...string, enum: [key] }]))),
    },
    { required: ["item", "count", "limit", "tags", "payer", "seller"] },
  ),
  {
    [shop("Party")]: object({ name: { ...string, default: "" } }, { required: ["name"] }),
    [billing("Party")]: object({ iban: string }),
    [shop("Manifest")]: { type: "object" },
    [shop("Part")]: object({ weight: integer, parts: list(ref(shop("Part"))) }),
    [shop("OrderKind")]: { ...string, enum: ["Retail"] },
    [shop("Unused")]: { $ref: "https://example.com/elsewhere.json" },
    "3d.model": object({ url: string }),
    "io.k8s.api.core.v1.Container": object({ name: string, future: string }, { required: ["name"] }),
    "io.k8s.networking.gateway.v1.Container": object({ hostname: string }),
    "io.k8s.api.core.v1.RetiredSource": object({ path: string }),
    "io.k8s.apimachinery.pkg.api.resource.Quantity": string,
  },
);
const model = modelOf(everything);
const folder = scratch();
const { Order, OrderList, ...otherExports } = await written(folder, model)();

const least = { item: "tea", count: 1, limit: 2, tags: ["a"], payer: { name: "a" }, seller: { name: "b" } };
const faultsIn = (spec: object, name = "a") =>
  validate(Order, { metadata: { name }, spec: { ...least, ...spec } }, { unknownFields: "report" }).issues.map(
    ({ path }) => path,
  );

describe("types", () => {
  test("say what a Go server can send", async () => {
    const program = `
      import type { JsonValue, Quantity, Resource } from "kubewire";
      import type { Container } from "kubewire/core/v1";
      import type { ObjectMeta } from "kubewire/meta/v1";
      import type { ResourceWith } from "kubewire/client";
      import { validate } from "kubewire/schema";
      import * as shop from "./shop.example.com/v1.js";

      type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      type Check<T extends true> = T;
      type Spec = shop.OrderSpec;
      type Set<Key extends keyof Spec> = NonNullable<Spec[Key]>;
      type Checks = [
        Check<Same<Spec["item"], string>>,
        Check<Same<Spec["count"], number>>,
        Check<Same<Spec["limit"], number | null>>,
        Check<Same<Spec["currency"], string | undefined>>,
        Check<Same<Spec["note"], string | null | undefined>>,
        Check<Same<Spec["tags"], string[] | null>>,
        Check<Same<Spec["payer"], shop.Party | null>>,
        Check<Same<Spec["seller"], shop.Party>>,
        Check<Same<Spec["placed"], string | null | undefined>>,
        Check<Same<Spec["size"], string | number | null | undefined>>,
        Check<Same<Set<"prices">, { [key: string]: Quantity }>>,
        Check<Same<Set<"port">, string | number>>,
        Check<Same<Set<"manifest">, { [key: string]: JsonValue }>>,
        Check<Same<Set<"container">, Container>>,
        Check<Same<Set<"route">, shop.Container>>,
        Check<Same<Set<"retired">, shop.RetiredSource>>,
        Check<Same<Set<"account">, shop.BillingV2Party>>,
        Check<Same<Set<"digit">, shop.Model>>,
        Check<Same<Set<"gift">, { name: string; message: string | null }>>,
        Check<Same<NonNullable<shop.Part["parts"]>, shop.Part[]>>,
        Check<Same<shop.Order["spec"], Spec | undefined>>,
        Check<Same<shop.Order["metadata"], ObjectMeta | undefined>>,
        Check<Same<shop.OrderList["items"], shop.Order[]>>,
      ];
      const phases: Spec["phase"][] = ["Paid", "", "Newer"];
      const kindName: shop.OrderKind = "Retail";
      const resource: Resource<shop.Order> = shop.Order;
      const listable: ResourceWith<"list" | "patch"> = shop.Order;
      validate(shop.Order, {});
    `;
    expect(await compilerErrors(folder, program)).toBe("");
  });

  test("are imported where they are built in, with a warning of fields that ours lack", () => {
    expect(moduleText(everything)).not.toMatch(/export type (ObjectMeta|Status|Time|Quantity)\b/);
    expect(model.warnings).toContain("io.k8s.api.core.v1.Container has fields that kubewire's own type lacks: future");
  });

  test("mention real defaults, and not Go's zeros", () => {
    expect(moduleText(everything).match(/@default .*\*/g)).toEqual(['@default "EUR" *']);
  });

  test("take required fields to be set in a document that lists no zeros", () => {
    const withoutZeros = JSON.parse(
      JSON.stringify(everything, (key, value) => (key === "default" ? undefined : value)),
    );
    expect(moduleText(withoutZeros)).toContain("  limit: number;");
    expect(moduleText(withoutZeros)).toContain("  payer: Party;");
    expect(moduleText(withoutZeros)).toContain("  spec?: OrderSpec | undefined;");
  });

  test("allow null for a spec that is a pointer", () => {
    const pointer = { [shop("Order")]: goKind({ spec: ref(shop("OrderSpec")) }, { required: ["spec"] }) };
    expect(moduleText(swagger(object({ a: string }), pointer))).toContain("  spec: OrderSpec | null;");
  });

  test("are the same from OpenAPI 2 and 3", () => {
    expect(filesOf(modelOf(asVersion3(everything)))).toEqual(filesOf(model));
  });

  test("do not depend on the order of the document's keys", () => {
    const reversed = JSON.parse(JSON.stringify(everything), (_, value) =>
      value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value,
    );
    expect(filesOf(modelOf(reversed))).toEqual(filesOf(model));
  });

  test("leave a document's text as text", () => {
    expect(globalThis).not.toHaveProperty("escaped");
    expect(Object.keys(otherExports)).toEqual([]);
    expect(Object.keys(Order.schema.properties.spec.properties.awkward.properties)).toEqual(awkward.toSorted());
  });

  test("allow any value, with a warning, where the document has a choice of objects", () => {
    const choice = swagger(object({ pay: { oneOf: [ref(shop("Order")), string] } }));
    expect(moduleText(choice)).toContain("pay?: kubewire.JsonValue");
    expect(modelOf(choice).warnings).toContainEqual(expect.stringMatching(/OrderSpec has a choice of types/));
  });
});

describe("validate", () => {
  test.each([
    ["the least", {}],
    ["Go's nulls", { limit: null, carrier: null, tags: null, payer: null, note: null, placed: null }],
    ["an enum's zero", { phase: "" }],
    ["quantities", { prices: { a: "1Gi", b: 0.5, c: 2 } }],
    ["any fields in an object that lists none", { manifest: { a: { b: 1 } } }],
    ["a type that holds itself", { parts: { parts: [{ parts: [{ weight: 1 }] }] } }],
    ["a field that only the document's built-in type has", { container: { name: "a", future: "b" } }],
  ])("accepts %s", (_, spec) => {
    expect(faultsIn(spec)).toEqual([]);
  });

  test.each([
    ["spec.item", { item: undefined }],
    ["spec.count", { count: "1" }],
    ["spec.phase", { phase: "Lost" }],
    ["spec.carrier", { carrier: "Pigeon" }],
    ["spec.prices.a", { prices: { a: true } }],
    ["spec.port", { port: 0.5 }],
    ["spec.size", { size: true }],
    ["spec.payer.name", { payer: {} }],
    ["spec.parts.weight", { parts: { weight: "" } }],
    ["spec.container.name", { container: {} }],
    ["spec.gift.message", { gift: { name: "a" } }],
    ["spec.surprise", { surprise: 1 }],
  ])("finds a fault in %s", (path, spec) => {
    expect(new Set(faultsIn(spec))).toEqual(new Set([path]));
  });

  test("takes any name that fits in a URL", () => {
    expect(faultsIn({}, "system:Tea")).toEqual([]);
    expect(faultsIn({}, "a/b")).toEqual(["metadata.name"]);
  });

  test("asks for a name only where objects are stored", () => {
    expect(validate(Order, { spec: least }).issues).toMatchObject([{ path: "metadata.name" }]);
    expect(validate({ ...Order, verbs: ["create"] }, { spec: least }).issues).toEqual([]);
  });

  test("is said to stop at a type that holds itself", () => {
    expect(model.warnings).toContain(`${shop("Part")} holds itself, and validate checks only its outer level`);
  });

  test("is said to skip a pattern that Go cannot run", () => {
    expect(modelOf(swagger(object({ a: { ...string, pattern: "(?=a)" } }))).warnings).toEqual([
      expect.stringMatching(/OrderSpec has a pattern that is not RE2/),
    ]);
  });

  test("ends on definitions that double at each of 500 levels", async () => {
    const next = (level: number) => ref(`T${level + 1}`);
    const levels = Array.from({ length: 500 }, (_, level) => [`T${level}`, object({ a: next(level), b: next(level) })]);
    const { Order: Deep } = await generated(swagger(ref("T0"), { ...Object.fromEntries(levels), T500: string }));
    expect(validate(Deep, { metadata: { name: "a" }, spec: { a: 1 } }).issues).toMatchObject([{ path: "spec.a" }]);
  });
});

test("select takes a kind's fields, and refuses others", () => {
  const text = Order.toJson({ metadata: { name: "a" }, spec: least });
  expect(select(Order, { spec: { payer: { name: true } } } as never).fromJson(text)).toHaveProperty("spec", {
    payer: { name: "a" },
  });
  expect(() => select(Order, { spec: { nothing: true } } as never)).toThrow("spec.nothing");
});

describe("kinds", () => {
  const facts = {
    apiVersion: "shop.example.com/v1",
    kind: "Order",
    listKind: "OrderList",
    plural: "orders",
    scope: "Namespaced",
    verbs: ["create", "delete", "get", "list", "patch", "update", "watch"],
    allNamespacesVerbs: ["list"],
    contentTypes: ["application/json"],
    subresources: { status: { apiVersion: "shop.example.com/v1", kind: "Order", verbs: ["get", "patch"] } },
  } as const;
  const served = [
    { ...facts, group: "shop.example.com", version: "v1", plural: "purchases", scope: "Cluster" as const },
  ];
  const spec = object({ item: string });
  const unmarked = swagger(spec, {}, false);

  test("have the REST facts of their paths", () => {
    expect(Order).toMatchObject({ ...facts, list: OrderList });
    expect(OrderList.isList).toBe(true);
  });

  test("are found by their paths where nothing is marked, with a warning", async () => {
    expect((await generated(unmarked)).Order).toMatchObject(facts);
    expect(modelOf(unmarked).warnings).toEqual([expect.stringMatching(/shop.example.com lack .* add --from-cluster/)]);
  });

  test("take their REST facts from discovery before their paths", async () => {
    expect((await generated(unmarked, { served })).Order).toMatchObject({ plural: "purchases", scope: "Cluster" });
    expect(modelOf(unmarked, { served }).warnings).toEqual([]);
  });

  test("that the cluster does not serve keep the facts of their paths, with a warning", () => {
    expect(modelOf(unmarked, { served: [] }).warnings).toEqual([
      expect.stringMatching(/does not serve these kinds.* Order/),
    ]);
  });

  test("have no REST facts in a document without paths, with a warning, and still validate", async () => {
    const document = { ...swagger(spec), paths: undefined };
    const { Order: Pathless } = await generated(document);
    expect(Pathless).not.toHaveProperty("plural");
    expect(validate(Pathless, { spec: { item: 1 } }).issues).toMatchObject([{ path: "spec.item" }]);
    expect(modelOf(document).warnings).toEqual([expect.stringMatching(/no paths for shop.example.com\/v1/)]);
  });

  describe("in a document with neither paths nor marks", () => {
    const bare = { ...unmarked, paths: {} };

    test("are not guessed", () => {
      expect(() => modelOf(bare)).toThrow(/found no kind in api.json: .* --groups/);
    });

    test("are those of the Go package that a named group starts with", async () => {
      expect((await generated(bare, { groups: ["shop.example.com"] })).Order.apiVersion).toBe("shop.example.com/v1");
    });

    test("are matched with discovery", async () => {
      expect((await generated(bare, { served })).Order).toMatchObject({ plural: "purchases", listKind: "OrderList" });
    });

    test("are left out, with a warning, if no served group has them", () => {
      const wider = { ...bare, definitions: { ...bare.definitions, [billing("Invoice")]: goKind({}) } };
      expect(modelOf(wider, { served }).warnings).toEqual([expect.stringMatching(/left out.*acme.api.billing.v2$/)]);
    });

    test("are not guessed between two groups that start alike", () => {
      const rival = { ...served[0]!, group: "shop.other.org" };
      expect(modelOf(bare, { served: [...served, { ...rival, kind: "Till" }] }).modules).toHaveLength(1);
      expect(() => modelOf(bare, { served: [...served, rival] })).toThrow("found no kind");
    });
  });

  test("that have two resources are bound to the one with more verbs, with a warning", () => {
    const document = swagger(spec);
    const base = "/apis/shop.example.com/v1/namespaces/{namespace}";
    document.paths[`${base}/quotes`] = { post: document.paths[`${base}/orders`].post };
    expect(modelOf(document).warnings).toEqual([expect.stringMatching(/bound to orders, and not to quotes/)]);
  });

  test("of built-in groups are left out, unless they are named or there are no others", () => {
    const deployment = { "io.k8s.api.apps.v1.Deployment": goKind({}, mark("Deployment", "apps")) };
    const pathsIn = (...args: Parameters<typeof modelOf>) => modelOf(...args).modules.map(({ path }) => path);
    expect(pathsIn(swagger(spec, deployment))).toEqual(["shop.example.com/v1"]);
    expect(pathsIn(swagger(spec, deployment), { groups: ["apps/v1"] })).toEqual(["apps/v1"]);
    expect(pathsIn({ swagger: "2.0", definitions: deployment })).toEqual(["apps/v1"]);
  });
});

test.each([
  ["what is not OpenAPI", { a: 1 }, /api.json:1: the document: is not OpenAPI/],
  ["a CRD", { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" }, /use "kubewire crd"/],
  ["a missing definition", swagger(ref("Nothing")), /api.json:\d+: .*\$ref.*: names a definition that is not there/],
  ["a reference to another file", swagger({ $ref: "other.json#/definitions/A" }), /in the same document/],
  ["a circle of references", swagger(ref("A"), { A: ref("B"), B: ref("A") }), /is defined as itself/],
  ["a circle of bases", swagger(ref("A"), { A: { allOf: [ref("A"), object({ a: string })] } }), /is defined as itself/],
  [
    "a kind with two names",
    swagger({}, { [shop("Order")]: goKind({}, mark("Odd")) }),
    /says Odd, but its paths say "Order"/,
  ],
  ["a keyword of the wrong type", swagger({ required: "a" }), /required: must be a list/],
  [
    "a group that leaves the folder",
    swagger({}, { A: goKind({}, mark("A", "../up")) }),
    /cannot be the name of a group/,
  ],
  ["a kind that is code", swagger({}, { A: goKind({}, mark("A; run()")) }), /cannot be the name of a kind/],
])("%s is refused", (_, document, message) => {
  expect(() => modelOf(document)).toThrow(message);
});

test("a named group that the document lacks is refused", () => {
  expect(() => modelOf(everything, { groups: ["other.example.com"] })).toThrow(
    'no kind in the group "other.example.com"',
  );
});
