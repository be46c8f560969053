import { readdirSync } from "node:fs";
import fc from "fast-check";
import { DecodeError, getInt64, select } from "kubewire";
import { Deployment } from "kubewire/apps/v1";
import { ConfigMap, Pod, PodList } from "kubewire/core/v1";
import { findKind } from "kubewire/scheme";
import { describe, expect, test } from "vitest";
import { hasField } from "../../src/core/objects/fields.js";
import { kindsIn } from "../../src/generator/model/queries.js";
import { crd, integer, kindsOf, list, object, open } from "../crd/support.js";
import { seeded } from "../support/awkward.js";
import { pinnedModel } from "../support/model.js";
import { has } from "../support/requirements.js";
import { readShared, sharedPath } from "../support/shared.js";
import { bare, concat, envelope, field } from "../support/wire.js";
import { objectArbitraries } from "./arbitraries.js";

const isObject = (value: unknown) => typeof value === "object" && value !== null;
const mapEntries = (value: object, change: (part: any, key: string) => unknown) =>
  Object.fromEntries(Object.entries(value).map(([key, part]) => [key, change(part, key)]));

/** The selection that names every field of a value. */
const everything = (value: any): any =>
  Array.isArray(value)
    ? everything(value[0])
    : isObject(value) && Object.keys(value).length > 0
      ? mapEntries(value, everything)
      : true;

const keepsRest = (parts: any[]): boolean =>
  parts.includes(false) ||
  (parts.length > 0 && parts.every((part) => isObject(part) && keepsRest(Object.values(part))));

/** A selected object or list, without the marks that writes look for. */
function unmarked({ $selected: _mark, ...object }: any) {
  return Array.isArray(object.items)
    ? { ...object, items: object.items.map((item: any) => (item?.$selected ? unmarked(item) : item)) }
    : object;
}

/** A kind whose own decoder must not be called. */
const withoutDecoder = <K>(kind: K): K => ({ ...kind, fromProtobuf: () => expect.unreachable("a whole decode") });

/** What a selection should leave of a whole value. */
function expected(value: any, selection: any): unknown {
  if (selection === true || !isObject(value)) return value;
  if (Array.isArray(value)) return value.map((item) => expected(item, selection));
  const partOf = (key: string) => (Object.hasOwn(selection, key) ? selection[key] : undefined);
  const rest = keepsRest(Object.values(selection));
  return mapEntries(value, (part, key) => ((partOf(key) ?? rest) ? expected(part, partOf(key) ?? true) : undefined));
}

function someOf(all: any, dice: Iterator<number>, mayLeaveOut: boolean): object {
  const entries = Object.entries(all).map(([key, part]) => {
    const roll = dice.next().value % 8;
    return [
      key,
      roll < 3
        ? undefined
        : roll === 3 && mayLeaveOut
          ? false
          : roll === 4 || part === true || someOf(part, dice, mayLeaveOut),
    ];
  });
  return Object.fromEntries(entries.filter(([, part]) => part !== undefined));
}

/** The selection of one field, at the end of a random path. */
function oneOf(all: any, dice: Iterator<number>): object {
  const [key, part] = Object.entries(all)[dice.next().value % Object.keys(all).length]!;
  return { [key]: part === true || dice.next().value % 4 === 0 || oneOf(part, dice) };
}

const pod = {
  metadata: { name: "a", labels: { app: "shop", constructor: "x" } },
  spec: { containers: [{ name: "a", image: "b" }], volumes: [{ name: "v", emptyDir: {} }], nodeName: "n" },
};
const bytes = Pod.toProtobuf(pod);

test("takes fields, a map's keys and an inlined struct's fields, or leaves some out", () => {
  const brief = select(Pod, {
    metadata: { labels: { constructor: true, toString: true } },
    spec: { volumes: { emptyDir: true } },
  });
  expect(JSON.stringify(unmarked(brief.fromProtobuf(bytes)))).toBe(
    '{"metadata":{"labels":{"constructor":"x"}},"spec":{"volumes":[{"emptyDir":{}}]}}',
  );
  const lean = select(Pod, { spec: { containers: false, volumes: { name: false } } });
  expect(unmarked(lean.fromProtobuf(bytes))).toEqual({
    ...Pod.fromProtobuf(bytes),
    spec: { nodeName: "n", volumes: [{ emptyDir: {} }] },
  });
});

test("marks each item of a list, and not the list", () => {
  const list = select(PodList, { items: { metadata: true } }).fromProtobuf(PodList.toProtobuf({ items: [pod] }));
  expect(list.items[0]).toHaveProperty("$selected");
  expect(list).not.toHaveProperty("$selected");
});

// A whole decode of this input fails, so these pass only if the fields that are left out are really skipped.
describe("what is left out is not read", () => {
  const garbage = Uint8Array.of(0xff, 0xff);
  const metadata = field(1, field(1, "a"), field(17, garbage));
  const volume = field(1, field(1, "v"), field(2, field(1, garbage), field(2, field(1, "Memory"))));
  const spec = field(2, volume, field(2, garbage), field(10, "n"));
  const inputs = {
    "in Go's order": envelope("v1", "Pod", metadata, spec),
    reversed: envelope("v1", "Pod", spec, metadata),
  };

  describe.each(Object.entries(inputs))("%s", (_, input) => {
    test("a whole decode fails", () => expect(() => Pod.fromProtobuf(input)).toThrow(DecodeError));

    test.each<any>([
      [
        { metadata: { name: true }, spec: { nodeName: true } },
        { metadata: { name: "a" }, spec: { nodeName: "n" } },
      ],
      [{ spec: { volumes: { emptyDir: true } } }, { spec: { volumes: [{ emptyDir: { medium: "Memory" } }] } }],
      [
        {
          metadata: { managedFields: false },
          spec: { containers: false, volumes: { hostPath: false } },
          status: false,
        },
        {
          apiVersion: "v1",
          kind: "Pod",
          metadata: { name: "a" },
          spec: { volumes: [{ name: "v", emptyDir: { medium: "Memory" } }], nodeName: "n" },
        },
      ],
    ])("%j", (selection, result) => expect(unmarked(select(Pod, selection).fromProtobuf(input))).toEqual(result));
  });
});

test("a level that keeps the rest keeps a newer release's fields too", () => {
  const input = envelope("v1", "Pod", field(1, field(1, "a"), field(15, "in a gap"), field(3000, "new")));
  const lean = select(Pod, { metadata: { labels: false } }).fromProtobuf(input);
  expect(lean.metadata).toHaveProperty("$unknown");
  expect(unmarked(lean)).toEqual(Pod.fromProtobuf(input));
});

test("reads a message without its envelope", () => {
  const brief = select(Pod, { spec: { nodeName: true } });
  expect(brief.fromProtobuf(bare(bytes), { envelope: false }).spec).toEqual({ nodeName: "n" });
});

test("bindings that have no field table are decoded whole, and cut down", () => {
  const brief = select({ ...Pod, fieldTable: undefined }, { spec: { nodeName: true } });
  expect(unmarked(brief.fromProtobuf(bytes))).toEqual({ spec: { nodeName: "n" } });
});

describe("hasField", () => {
  const [Widget]: any[] = kindsOf(crd(object({ parts: list(object({ size: integer })), free: open })));
  test.each<any>([
    ["Deployment", "status.observedGeneration", true, Deployment],
    ["Deployment", "spec.template.kind", false, Deployment],
    ["ConfigMap", "status.observedGeneration", false, ConfigMap],
    ["ConfigMap", "data.key", false, ConfigMap],
    ["Pod", "spec.volumes.emptyDir.medium", true, Pod],
    ["Pod", "spec.volumes.volumeSource", false, Pod],
    ["Widget", "spec.parts.size", true, Widget],
    ["Widget", "spec.free.size", false, Widget],
    ["Widget", "spec.constructor", false, Widget],
    ["Widget", "metadata.generation", true, Widget],
  ])("%s %s is %s", (_, path, answer, kind) => expect(hasField(kind, path.split("."))).toBe(answer));
});

test.each([
  [{ spec: { nodeNam: true } }, "cannot select spec.nodeNam: there is no such field"],
  [{ spec: { volumes: { emptyDir: { size: false } } } }, "spec.volumes.emptyDir.size: there is no such field"],
  [{ spec: { nodeName: { length: true } } }, "spec.nodeName: it has no fields"],
  [{ metadata: { labels: { app: { length: true } } } }, "metadata.labels.app: it has no fields"],
  [{ spec: { kind: true } }, "spec.kind: there is no such field"],
  [{ spec: 1 }, "spec: expected true, false or an object, got 1"],
  [["spec"], "expected an object"],
])("refuses %j", (selection: any, message) => expect(() => select(Pod, selection)).toThrow(message));

test("a custom kind is selected by its schema, and large integers stay exact", () => {
  const [Widget]: any[] = kindsOf(crd(object({ parts: list(object({ size: integer, other: integer })), free: open })));
  const { fromJson } = select(Widget, { spec: { parts: { size: true }, free: { any: true } } } as any) as any;
  const { spec } = fromJson(
    '{"spec":{"parts":[{"size":9007199254740993,"other":9007199254740995}],"free":{"any":1,"more":2}}}',
  );
  expect(Widget.toJson({ spec })).toContain('"spec":{"parts":[{"size":9007199254740993}],"free":{"any":1}}');
  expect(getInt64(spec.parts[0], "size")).toBe(9007199254740993n);
  for (const wrong of [{ spec: { parts: { sise: true } } }, { metadata: { lables: true } }, { status: true }])
    expect(() => select(Widget, wrong as any)).toThrow("there is no such field");
});

test("fields in any order, and a message in parts, read as in a whole decode", () => {
  const parts = [field(2, field(10, "n")), field(1, field(1, "old")), field(1, field(3, "ns"), field(1, "new"))];
  const input = concat("k8s\0", field(2, ...parts));
  const brief = select(Pod, { metadata: { name: true, namespace: true }, spec: { nodeName: true } });
  expect(unmarked(brief.fromProtobuf(input))).toEqual({
    metadata: { name: "new", namespace: "ns" },
    spec: { nodeName: "n" },
  });
});

test("values have Go's zeros and spelling, and another kind is refused", () => {
  const selection = {
    kind: true,
    metadata: { creationTimestamp: true, labels: { app: true }, ownerReferences: true, finalizers: true },
    spec: { activeDeadlineSeconds: true, containers: { resources: true, livenessProbe: { periodSeconds: true } } },
  } as const;
  const brief = select(withoutDecoder(Pod), selection);
  const input = Pod.toProtobuf({
    metadata: { labels: { app: "a", b: "c" }, creationTimestamp: "2026-01-02T03:04:05Z", finalizers: ["a", "b"] },
    spec: { activeDeadlineSeconds: 0, containers: [{ name: "a", resources: { limits: { cpu: "0.5" } } }] },
  });
  expect(unmarked(brief.fromProtobuf(input))).toEqual(expected(Pod.fromProtobuf(input), selection));
  expect(() => brief.fromProtobuf(PodList.toProtobuf({ items: [] }))).toThrow("wrong kind");
});

test("a message that is taken whole keeps a newer release's fields, raw text and digits", () => {
  const brief = select(Pod, { metadata: { generation: true, ownerReferences: true } });
  for (const owner of [field(3, Uint8Array.of(0xff)), field(99, "new")]) {
    const generation = Uint8Array.of(56, ...Array(8).fill(0xff), 0x7f);
    const typeMeta = field(1, field(1, "v1"), field(2, "Pod"));
    const input = concat("k8s\0", typeMeta, field(2, field(1, generation, field(13, owner))));
    expect(unmarked(brief.fromProtobuf(input))).toEqual({ metadata: Pod.fromProtobuf(input).metadata });
  }
});

test.each<any>([
  { metadata: { name: true }, spec: { containers: { image: true } } },
  { metadata: { name: true }, spec: { volumes: { emptyDir: true } } },
])("damaged input gives a DecodeError, or what a whole decode gives: %j", (selection) => {
  const { fromProtobuf } = select(Pod, selection);
  const attempt = (decode: () => object) => {
    try {
      return decode();
    } catch (error) {
      expect(error).toBeInstanceOf(DecodeError);
      return undefined;
    }
  };
  for (let length = 0; length < bytes.length; length++) {
    const cut = bytes.subarray(0, length);
    expect(attempt(() => fromProtobuf(cut)) === undefined).toBe(attempt(() => Pod.fromProtobuf(cut)) === undefined);
  }
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { maxLength: 3 }), (changes) => {
      const input = bytes.slice();
      for (const [at, byte] of changes) input[at] = byte;
      const [whole, brief] = [attempt(() => Pod.fromProtobuf(input)), attempt(() => fromProtobuf(input))];
      if (whole) expect(unmarked(brief)).toEqual(expected(whole, selection));
    }),
    seeded(3000),
  );
});

describe.runIf(has("upstream"))("on upstream's fixtures, which set every field", () => {
  const folder = "upstream/1.36.0/fixtures";
  const names = has("upstream")
    ? readdirSync(sharedPath(folder)).filter((file) => /(?<!WatchEvent)\.pb$/.test(file))
    : [];

  test.each(names)("any selection of %s equals that part of the whole", (name) => {
    const [input, json] = [name, name.replace(/pb$/, "json")].map((file) => readShared(`${folder}/${file}`));
    const whole = JSON.parse(json.toString());
    const kind: any = findKind(whole.apiVersion, whole.kind);
    const all = everything(whole);
    const dice = fc.sample(fc.noBias(fc.infiniteStream(fc.nat())), seeded(1))[0];
    const narrow = Array.from({ length: 12 }, () => oneOf(all, dice));
    for (const selection of [all, someOf(all, dice, false), someOf(all, dice, true), ...narrow]) {
      const codec: any = select(withoutDecoder(kind), selection);
      expect(unmarked(codec.fromProtobuf(input))).toEqual(expected(whole, selection));
      expect(unmarked(codec.fromJson(json))).toEqual(expected(whole, selection));
    }
  });
});

// The fixtures set every field. These objects have zeros, nulls and absent fields.
describe("on random objects", () => {
  const model = pinnedModel();
  const arbitraryOf = objectArbitraries(model);

  test.each(model.modules)("any selection of a kind in $path equals that part of the whole", ({ declarations }) => {
    const dice = fc.sample(fc.noBias(fc.infiniteStream(fc.nat())), seeded(1))[0];
    for (const struct of kindsIn(declarations).filter(({ kind }) => !kind!.facts.anonymous)) {
      const kind: any = findKind(struct.kind!.facts.apiVersion, struct.kind!.facts.kind);
      const objects = fc.sample(arbitraryOf(struct), seeded(2));
      // Each object is also read with the other's selections, which name fields that it lacks.
      for (const all of objects.map(everything)) {
        for (const selection of [all, someOf(all, dice, true)]) {
          const codec: any = select(withoutDecoder(kind), selection);
          for (const object of objects)
            expect(unmarked(codec.fromProtobuf(kind.toProtobuf(object)))).toEqual(expected(object, selection));
        }
      }
    }
  });
});
