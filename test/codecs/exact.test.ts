// Our bookkeeping against users' data: large integers, keys like ours, and bytes that JSON cannot show.
import fc from "fast-check";
import { clone, DecodeError, EncodeError, getInt64, setInt64 } from "kubewire";
import { ControllerRevision } from "kubewire/apps/v1";
import { ConfigMap, ConfigMapList, Pod, ResourceQuota } from "kubewire/core/v1";
import { ResourceClaim } from "kubewire/resource/v1";
import { jsonKind, parseJson, stringifyJson } from "kubewire/runtime";
import { parseYaml } from "kubewire/yaml";
import { describe, expect, test } from "vitest";
import { parseDocuments } from "../../src/yaml/documents.js";
import { printYaml } from "../../src/yaml/print.js";
import { awkwardJson, seeded } from "../support/awkward.js";
import { concat, envelope, field } from "../support/wire.js";

const Widget: any = jsonKind({ apiVersion: "example.com/v1", group: "example.com", version: "v1", kind: "Widget" });
const widget = (spec: string) => `{"apiVersion":"example.com/v1","kind":"Widget","spec":${spec}}`;
const holds = (bytes: Uint8Array, part: Uint8Array | string) => Buffer.from(bytes).includes(Buffer.from(part));
const copies = [(value: any) => ({ ...value }), structuredClone, clone];

describe("users' keys", () => {
  test.each([
    '{"$exact":{"a":"x"},"a":9007199254740993}',
    '{"$exact":{"zip":["12345"]},"x":1}',
    '{"$exact":{"a":["9007199254740993"]}}',
    '{"$exact":{"a":["9007199254740995"]},"a":9007199254740993}',
    '{"$exact":1,"$exact$":{},"$exact$$$":[9007199254740993]}',
    '{"$unknown":"s","$raw":["6Q=="]}',
    '{"fieldsV1":{"id":9007199254740993}}',
    '{"metadata":{"managedFields":[{"fieldsV1":{"id":9007199254740993}}]}}',
    '{"__proto__":9007199254740993,"constructor":[9007199254740993],"toJSON":9007199254740995}',
  ])("%s is read as it is, and written back", (spec) => {
    const object = Widget.fromJson(widget(spec));
    expect(object.spec.$exact?.zip).toEqual(JSON.parse(spec).$exact?.zip);
    for (const copy of copies) expect(Widget.toJson(copy(object))).toBe(widget(spec));
  });

  test("any JSON from a server survives copies, both codecs and being saved", () =>
    fc.assert(
      fc.property(awkwardJson, (json) => {
        const text = `{"a":${json}}`;
        const value = parseJson(text) as any;
        for (const copy of copies) expect(stringifyJson(copy(value))).toBe(text);
        expect(stringifyJson(parseJson(JSON.stringify(value), true))).toBe(text);
        const bytes = ControllerRevision.toProtobuf({ revision: 1, data: value });
        expect(stringifyJson(ControllerRevision.fromProtobuf(bytes).data)).toBe(text);
      }),
      seeded(500),
    ));

  test("setInt64 leaves the user's $exact alone", () => {
    const spec = { $exact: "mine", id: 0 };
    setInt64(spec, "id", 2n ** 60n + 1n);
    expect([getInt64(spec, "id"), stringifyJson(spec)]).toEqual([
      2n ** 60n + 1n,
      '{"$exact":"mine","id":1152921504606846977}',
    ]);
  });
});

describe("what format 1 saved", () => {
  const toleration = '{"$exact":{"tolerationSeconds":["9223372036854775807"]},"tolerationSeconds":9223372036854776000}';
  const changed = '{"$exact":{"tolerationSeconds":["9223372036854775807"]},"tolerationSeconds":5}';
  const json = `{"apiVersion":"v1","kind":"Pod","spec":{"tolerations":[${toleration},${changed}],"$unknown":"ojgDbmV3"}}`;
  const yaml = `apiVersion: v1\nkind: Pod\nspec:\n  $unknown: ojgDbmV3\n  tolerations:\n  - ${toleration}\n  - ${changed}\n`;

  test.each<[string, () => any]>([
    ["JSON.parse", () => JSON.parse(json)],
    ["fromJson", () => Pod.fromJson(json)],
    ["a JSON file", () => parseDocuments(json, "f")[0].value],
    ["a YAML file", () => parseDocuments(yaml, "f")[0].value],
  ])("opens whole through %s", (_, open) => {
    const bytes = Pod.toProtobuf(open());
    expect(holds(bytes, field(900, "new"))).toBe(true);
    for (const pod of [open(), Pod.fromProtobuf(bytes), parseDocuments(printYaml(open()), "f")[0].value]) {
      expect(Pod.toJson(pod)).toContain('[{"tolerationSeconds":9223372036854775807},{"tolerationSeconds":5}]');
    }
  });

  test("opens whole where fromJson had added the rounded digits to the record", () => {
    const twice = '{"a":9223372036854776000,"$exact":{"a":["9223372036854775807","9223372036854776000"]}}';
    for (const read of [Widget.fromJson, JSON.parse])
      expect(Widget.toJson(read(widget(twice)))).toBe(widget('{"a":9223372036854775807}'));
  });
});

describe("large integers", () => {
  const twins = () =>
    Widget.fromJson(widget('{"ids":[1798871600000000001,1798871600000000002],"id":9007199254740993}'));

  test("that round alike cannot be removed or added one by one", () => {
    for (const change of [(ids: number[]) => ids.shift(), (ids: number[]) => ids.push(ids[0])]) {
      const object = twins();
      change(object.spec.ids);
      expect(() => Widget.toJson(object)).toThrow(/^spec\.ids\S*: cannot tell which/);
    }
    const object = twins();
    object.spec.ids.unshift(1);
    expect(Widget.toJson(object)).toContain("[1,1798871600000000001,1798871600000000002]");
  });

  test("are refused where they were copied without their digits", () => {
    const object = twins();
    expect(() => Widget.toJson({ ...object, status: { id: object.spec.ids[0] } })).toThrow(/^status\.id: .*setInt64/);
    expect(Widget.toJson({ spec: [1e16, 1.5e300] })).toContain("[10000000000000000,1.5e+300]");
  });

  test("serve as quantities", () => {
    const quota = ResourceQuota.fromJson(
      '{"spec":{"hard":{"requests.storage":10000000000000000,"a":10000000000000001}}}',
    );
    expect(ResourceQuota.fromProtobuf(ResourceQuota.toProtobuf(quota)).spec!.hard).toEqual({
      "requests.storage": "10P",
      a: "10000000000000001",
    });
    const pod = Pod.fromJson('{"spec":{"volumes":[{"emptyDir":{"sizeLimit":10000000000000001}}]}}');
    expect(holds(Pod.toProtobuf(pod), "10000000000000001")).toBe(true);
  });

  // Quadratic work on this many would take hours.
  test("can be many", () => {
    const numbers = Array.from({ length: 100_000 }, (_, index) => 2n ** 62n + BigInt(index));
    const text = `{"map":{${numbers.map((number, index) => `"k${index}":${number}`).join()}},"list":[${numbers.join()}]}`;
    const data = parseJson(text) as any;
    expect(stringifyJson(data) === text).toBe(true);
    expect(holds(ControllerRevision.toProtobuf({ revision: 1, data }), text)).toBe(true);
  });
});

describe("what JSON would change", () => {
  class Metadata {
    lables = { a: "b" };
    get name() {
      return "a";
    }
  }
  test.each<[object, string]>([
    [{ metadata: { creationTimestamp: new Date("nope") } }, "metadata.creationTimestamp"],
    [{ spec: { containers: [{ args: ["--dir", undefined] }] } }, "spec.containers[0].args[1]"],
    [{ spec: { containers: [{ args: Array(1) }] } }, "spec.containers[0].args[0]"],
    [{ spec: { nodeName: Symbol() } }, "spec.nodeName"],
    [{ metadata: new Metadata() }, "metadata"],
    [{ metadata: { labels: Object.create({ a: "b" }) } }, "metadata.labels"],
    [{ metadata: { labels: new Map([["a", "b"]]) } }, "metadata.labels"],
  ])("is refused by both codecs: %#", (pod, path) => {
    for (const write of [Pod.toJson, Pod.toProtobuf]) {
      expect(() => write(pod)).toThrow(expect.objectContaining({ name: "EncodeError", path }));
    }
  });

  test("data in a class, or without a prototype, is written", () => {
    const metadata = new (class {
      name = "a";
      labels = Object.assign(Object.create(null), { b: "c" });
      print() {}
    })();
    expect(Pod.fromProtobuf(Pod.toProtobuf({ metadata })).metadata).toEqual({ name: "a", labels: { b: "c" } });
    expect(Pod.toJson({ metadata })).toContain('{"name":"a","labels":{"b":"c"}}');
  });

  test("text too long for a string is refused", () => {
    expect(() => Pod.fromJson(new Uint8Array(560e6))).toThrow(new DecodeError("the JSON is longer than 500 MiB"));
  });
});

describe("bytes that are not UTF-8", () => {
  const entries = [
    ["a", [0xe9]],
    ["b", [0xe8]],
    ["c", [0xef, 0xbf, 0xbd]],
    ["d", [0x78, 0xff]],
  ] as const;
  const message = concat(
    field(1),
    ...entries.map(([key, value]) => field(2, field(1, key), field(2, Uint8Array.from(value)))),
  );
  const read = () => ConfigMap.fromProtobuf(envelope("v1", "ConfigMap", message));

  test("read as JSON shows them, and go back as they came, also from a list or a saved copy", () => {
    const { items } = ConfigMapList.fromProtobuf(
      envelope("v1", "ConfigMapList", field(1), field(2, message), field(2, message)),
    );
    for (const map of [...items, ...copies.map((copy) => copy(read())), ConfigMap.fromJson(ConfigMap.toJson(read()))]) {
      expect(map.data).toEqual({ a: "\ufffd", b: "\ufffd", c: "\ufffd", d: "x\ufffd" });
      expect(holds(ConfigMap.toProtobuf({ ...map, metadata: { name: "new" } }), message.subarray(2))).toBe(true);
    }
  });

  test("give way to a new value, but are never written under another key", () => {
    const map = read();
    map.data!.d = "new";
    expect(ConfigMap.fromProtobuf(ConfigMap.toProtobuf(map)).data!.d).toBe("new");
    delete map.data!.a;
    expect(() => ConfigMap.toProtobuf(map)).toThrow(EncodeError);
  });
});

describe("embedded JSON", () => {
  const claim = (parameters: string) =>
    `{"spec":{"devices":{"config":[{"opaque":{"driver":"d","parameters":${parameters}}}]}}}`;

  test.each(['{"url":"a\\u0026b"}', '{"url":"a&b"}', '{"10":"a","9":"b"}', '[1.0,1e3,"\\u00e9\\/"]'])(
    "%s goes back as it came, until it is changed",
    (parameters) => {
      const bytes = ResourceClaim.toProtobuf(ResourceClaim.fromJson(claim(parameters)));
      expect(holds(bytes, field(1, parameters))).toBe(true);
      const object = clone(ResourceClaim.fromProtobuf(bytes));
      const { opaque } = object.spec!.devices!.config![0];
      expect(opaque!.parameters).toEqual(JSON.parse(parameters));
      expect(ResourceClaim.toJson(object)).toContain(`{"driver":"d","parameters":${parameters}}`);
      opaque!.parameters = { changed: "<" };
      expect(ResourceClaim.toJson(object)).toContain('{"driver":"d","parameters":{"changed":"\\u003c"}}');
    },
  );

  test("CBOR and spaces survive protobuf", () => {
    for (const raw of [Buffer.from("d9d9f7a1416101", "hex"), Buffer.from(' { "a": 1 }\n')]) {
      const revision = ControllerRevision.fromProtobuf(
        envelope("apps/v1", "ControllerRevision", field(2, field(1, raw))),
      );
      expect(revision.data).toEqual({ a: 1 });
      const saved = ControllerRevision.fromJson(ControllerRevision.toJson(revision));
      for (const each of [revision, saved])
        expect(holds(ControllerRevision.toProtobuf(each), field(1, raw))).toBe(true);
    }
  });
});

describe("a large integer that was copied as a number", () => {
  const copied = (digits: string) => ({ spec: { id: Widget.fromJson(widget(digits)).spec } });

  test.each(["9007199254740993", "-9007199254740993", "9223372036854775807", "1234567890123456789"])(
    "%s is refused, with its path",
    (digits) => expect(() => Widget.toJson(copied(digits))).toThrow("spec.id: expected an integer within 2^53"),
  );

  test("is refused in a list, and in embedded JSON", () => {
    expect(() => Widget.toJson({ spec: [1, 2 ** 53] })).toThrow("spec[1]: expected an integer within 2^53");
    expect(() => ControllerRevision.toProtobuf({ revision: 1, data: { id: 2 ** 53 } })).toThrow(EncodeError);
  });

  test.each([1e16, -2.5e18, 1798903296123 * 1e6, 6.02214076123456e23, Number.MAX_VALUE])(
    "%d is round, or too large for an integer, and passes",
    (value) => expect(Widget.toJson({ spec: value })).toBe(widget(JSON.stringify(value))),
  );

  test("a float that was read in JSON or YAML can be written again", () => {
    const written = widget("1234567890123456800");
    expect(Widget.toJson(Widget.fromJson(widget("1.2345678901234568e18")))).toBe(written);
    expect(Widget.toJson(parseYaml("spec: 1.2345678901234568e+18")[0])).toBe(written);
  });
});
