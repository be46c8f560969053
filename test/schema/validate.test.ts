import { clone, KubewireError } from "kubewire";
import { Pod } from "kubewire/core/v1";
import { applyDefaults, prune, validate } from "kubewire/schema";
import { describe, expect, test } from "vitest";
import { parseJson } from "kubewire/runtime";
import { crd, integer, kindsOf, list, object, string } from "../crd/support.js";
import { keywordCases, keywordsCrd } from "./keywords.js";

const [Keyword] = kindsOf(keywordsCrd);
const kindWith = (spec: object) => kindsOf(crd(spec))[0];
const named = (spec: unknown) => ({ metadata: { name: "a" }, spec });
const faults = (...args: Parameters<typeof validate>) =>
  validate(...args).issues.map(({ path, code }) => `${path} ${code}`);

function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

describe("each keyword", () => {
  test.each(Object.entries(keywordCases))("%s", (name, [, valid, invalid]) => {
    for (const value of valid)
      expect(faults(Keyword, deepFreeze(named({ [name]: value }))), JSON.stringify(value)).toEqual([]);
    for (const value of invalid) {
      const { issues } = validate(Keyword, deepFreeze(named({ [name]: value })));
      expect(new Set(issues.map(({ keys }) => keys.slice(0, 2).join("."))), JSON.stringify(value)).toEqual(
        new Set([`spec.${name}`]),
      );
    }
  });
});

test("issues have a path, keys, a code and a message without the value", () => {
  const spec = {
    listMap: [{ port: 1 }, {}, { port: 1 }],
    map: { "a.b": "s3cret" },
    enum: "s3cret",
    oneOf: {},
    datetime: "s3cret",
  };
  const { issues } = validate(Keyword, named(spec));
  expect(issues.map(({ path, code, message }) => `${path} (${code}) ${message}`)).toEqual([
    "spec.listMap[1].port (required) is required",
    "spec.listMap[2] (duplicate) has the same port and protocol as item 0",
    'spec.map["a.b"] (type) must be of type integer, not string',
    'spec.enum (enum) must be one of "!=", "replace"',
    "spec.oneOf (logic) must match exactly one alternative (a, b), but matches none",
    "spec.datetime (format) must be a valid date-time",
  ]);
  expect(issues[0].keys).toEqual(["spec", "listMap", 1, "port"]);
});

test("CEL rules are judged where they apply, after defaulting", () => {
  const rules = (rule: string) => ({ "x-kubernetes-validations": [{ rule, message: "m" }] });
  const kind = kindWith(
    object({
      items: list({ ...integer, ...rules("self > 0") }),
      absent: { ...string, ...rules("absent") },
      empty: { ...string, nullable: true, ...rules("null") },
      defaulted: { ...string, default: "", ...rules("false") },
    }),
  );
  const { issues, unchecked } = validate(kind, named({ items: [1, -1], empty: null }));
  expect(issues.map(({ path, rule }) => `${path}: ${rule}`)).toEqual([
    "spec.items[1]: self > 0",
    "spec.defaulted: false",
  ]);
  expect(unchecked).toEqual([]);
});

test("prune and applyDefaults each do their own step, on a copy that shares nothing", () => {
  const kind = kindWith(object({ a: string, b: list(string, { default: ["d"] }), c: list(string) }));
  const given = deepFreeze(named({ a: null, c: ["c"], surprise: 1 }));
  expect(prune(kind, given)).toEqual(named({ c: ["c"] }));
  expect(prune(kind, given).spec.c).not.toBe((given.spec as any).c);
  applyDefaults(kind, given).spec.b.push("changed");
  expect(applyDefaults(kind, given)).toEqual(named({ a: null, b: ["d"], c: ["c"], surprise: 1 }));
});

test("options", () => {
  const given = {
    metadata: { name: "a", lables: {} },
    spec: { int32: 2 ** 31, shortName: "A", typo: 1 },
    status: { replicas: "1" },
  };
  expect(faults(Keyword, given)).toEqual(["spec.int32 format", "spec.shortName format"]);
  expect(faults(Keyword, given, { kubernetes: "1.35" })).toEqual(["spec.shortName format"]);
  expect(faults(Keyword, given, { kubernetes: "v1.34.3", unknownFields: "report" })).toEqual([
    "metadata.lables unknown-field",
    "spec.typo unknown-field",
  ]);
  expect(faults(Keyword, given, { kubernetes: "1.34", status: "check" })).toContain("status.replicas type");
  expect(() => validate(Keyword, given, { kubernetes: "latest" })).toThrow(/such as 1.34/);
});

test("integers past 2^53 stay exact, as values, defaults and members of a set", () => {
  const spec = `{"type": "object", "maxProperties": 3, "properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 9223372036854775807},
    "set": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "integer"}}}}`;
  const kind = kindWith(parseJson(spec) as object);
  const given = deepFreeze(named(parseJson('{"a": 9007199254740993, "set": [9007199254740992, 9007199254740993]}')));
  expect(faults(kind, given, { unknownFields: "report" })).toEqual([]);
  expect(kind.toJson(applyDefaults(kind, prune(kind, given)))).toContain(
    '{"a":9007199254740993,"set":[9007199254740992,9007199254740993],"b":9223372036854775807}',
  );
});

test("undefined is absent, and what JSON cannot hold is an issue", () => {
  expect(faults(Keyword, named({ string: undefined, requiredDefault: { a: undefined, b: "" } }))).toEqual([]);
  expect(faults(Keyword, named({ map: new Map(), integer: NaN, datetime: new Date(), string: 1n }))).toEqual([
    "spec.map type",
    "spec.integer type",
    "spec.datetime type",
    "spec.string type",
  ]);
});

test("what is not an object of the kind", () => {
  for (const value of [null, undefined, [], "text"]) expect(faults(Keyword, value)).toEqual([" type"]);
  expect(faults(Keyword, { ...named({}), kind: "Other", apiVersion: "example.com/v2" })).toEqual([
    "apiVersion invalid",
    "kind invalid",
  ]);
  expect(faults(Keyword, {})).toEqual(["metadata.name required"]);
  expect(() => prune(Keyword, [])).toThrow(KubewireError);
  expect(() => prune(Pod as any, {})).toThrow(/Pod has no schema/);
  const loop: unknown[] = [];
  loop.push(loop);
  expect(() => validate(Keyword, named({ string: loop }))).toThrow(/nested deeper/);
});

test("a key __proto__ stays an own key", () => {
  const given = JSON.parse('{"spec": {"defaultedMap": {"__proto__": {"lost": 1}}}}');
  const result = applyDefaults(Keyword, prune(Keyword, clone(given)));
  expect(JSON.stringify(result.spec.defaultedMap)).toBe('{"__proto__":{"a":"d"}}');
});
