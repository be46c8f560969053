// zoo/ is a Go module with every shape that Kubernetes lacks and other APIs have. go-to-protobuf wrote its .proto
// files, and Go's marshallers its fixtures.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { select } from "kubewire";
import { parseJson, stringifyJson, toExact } from "kubewire/runtime";
import { validate } from "kubewire/schema";
import { beforeAll, describe, expect, it } from "vitest";
import { emit } from "../../src/generator/emit/index.js";
import { goModuleModel } from "../../src/generator/model/go-module.js";
import { moduleFacts } from "../../src/generator/pipeline.js";
import { writeOutput } from "../../src/generator/write.js";
import { scratchFolders, snapshot } from "../support/scratch.js";
import { envelope, field, varint } from "../support/wire.js";
import { expectToCompile } from "./compile.js";

const out = scratchFolders()();
const model = goModuleModel(moduleFacts("test/generator/zoo"));
let scheme: any;
let Wolf: any;
beforeAll(async () => {
  writeOutput(out, emit(model));
  scheme = await import(join(out, "scheme.ts"));
  Wolf = scheme.findKind("zoo.example.com/v1", "Wolf");
});

// `parseJson` keeps the digits of large integers.
const fixtures = readFileSync("test/generator/zoo/fixtures.jsonl", "utf8")
  .trim()
  .split("\n")
  .map((line) => parseJson(line) as any)
  .map((fixture) => ({ ...fixture, protobuf: Buffer.from(fixture.protobuf, "base64") }));

it("has nothing to warn of", () => expect(model.warnings).toEqual([]));

it("names modules after groups, and imports the built-in types without repeating them", () => {
  const files = snapshot(out);
  expect(Object.keys(files).filter((path) => /(?<!\.wire|\.messages)\.ts$/.test(path))).toEqual([
    "apps.example.com/v1.ts",
    "packages/example-com-zoo-apis-shared.ts",
    "scheme.ts",
    "zoo.example.com/v1.ts",
  ]);
  expect(files["apps.example.com/v1.wire.ts"]).toContain('from "kubewire/apps/v1.wire"');
  expect(Object.values(files).join()).not.toMatch(/(type |decode|tableOf)(ObjectMeta|Container)(\(\w*\)?:| =)/);
});

it("compiles under strict", () => expectToCompile(out));

describe.each(fixtures)("$name", ({ input, json, protobuf }) => {
  it("decodes to Go's JSON", () => expect(scheme.fromProtobuf(protobuf)).toStrictEqual(json));

  it("encodes to Go's bytes", () => {
    const bytes = scheme.toProtobuf(scheme.fromJson(stringifyJson(input)));
    expect(Buffer.from(bytes).toString("hex")).toBe(protobuf.toString("hex"));
  });

  it("has only types that validate takes", () => {
    const { issues } = validate(scheme.findKind(json.apiVersion, json.kind), json, { unknownFields: "report" });
    expect(issues.filter(({ code }) => code !== "required")).toEqual([]);
  });

  it("gives the same value for each field that is selected", () => {
    const kind = scheme.findKind(json.apiVersion, json.kind);
    for (const [part, fields] of Object.entries<any>(json.spec ?? {})) {
      for (const key of typeof fields === "object" && !Array.isArray(fields) ? Object.keys(fields) : []) {
        if (key === "$exact") continue;
        const { spec } = (select as any)(kind, { spec: { [part]: { [key]: true } } }).fromProtobuf(protobuf);
        expect(toExact(spec[part])).toStrictEqual({ [key]: (toExact(fields) as any)[key] });
      }
    }
  });
});

it.each([
  [{ numbers: { small: -1 } }, "spec.numbers.small: expected an unsigned 32-bit integer"],
  [{ numbers: { small: 2 ** 32 } }, "spec.numbers.small: expected an unsigned 32-bit integer"],
  [{ numbers: { large: -1 } }, "spec.numbers.large: out of the unsigned 64-bit range"],
  [{ numbers: { large: 2 ** 60 } }, "spec.numbers.large: expected an integer within 2^53"],
  [{ maps: { counts: { a: "1" } } }, "spec.maps.counts.a: expected a 32-bit integer"],
  [{ named: { meals: {} } }, "spec.named.meals: expected an array"],
  [{ inlined: { fod: "a" } }, "spec.inlined.fod: unknown field"],
])("refuses to encode %j", (spec, message) => {
  expect(() => Wolf.toProtobuf({ spec })).toThrow(message);
});

const wolfWith = (specField: number, ...content: Uint8Array[]) =>
  envelope("zoo.example.com/v1", "Wolf", field(2, field(specField, ...content)));

it("keeps the unknown fields of inlined structs", () => {
  const wolf = Wolf.fromProtobuf(wolfWith(11, field(21, field(90, "a")), field(22, field(91, "b"))));
  expect(Wolf.fromProtobuf(Wolf.toProtobuf(wolf))).toStrictEqual(wolf);
  expect(Object.keys(wolf.spec.inlined).filter((key) => key.startsWith("$unknown"))).toHaveLength(2);
});

it("reads a map's entry in any order", () => {
  const { spec } = Wolf.fromProtobuf(wolfWith(9, field(1, varint(2, 7n), field(1, "a"))));
  expect(spec.maps.counts).toEqual({ a: 7 });
});

it("writes the JSON in a map back as it came", () => {
  const wolf = Wolf.fromProtobuf(wolfWith(9, field(4, field(1, "a"), field(2, field(1, '{ "b": 1.0 }')))));
  expect(Buffer.from(Wolf.toProtobuf(wolf)).toString()).toContain('{ "b": 1.0 }');
});

it("refuses a runtime.Unknown that JSON cannot show", () => {
  const bytes = wolfWith(13, field(1, field(2, "{}"), field(4, "application/yaml")));
  expect(() => Wolf.fromProtobuf(bytes)).toThrow("an embedded object that is not JSON");
});

it("refuses to select a field that the kind lacks", () => {
  expect(() => (select as any)(Wolf, { spec: { container: { imag: true } } })).toThrow("imag");
});

describe("validate", () => {
  const issuesOf = (spec: object, name = "sha256:a") =>
    validate(Wolf, { metadata: { name }, spec: { diet: "Meat", ...spec } }, { unknownFields: "report" }).issues;

  it("holds neither a name nor a built-in type to Kubernetes' own rules", () => {
    expect(issuesOf({ container: { name: "No Label" } })).toEqual([]);
  });

  it("refuses a name that is no part of a URL", () =>
    expect(issuesOf({}, "a/b")).toMatchObject([{ path: "metadata.name" }]));

  it.each([
    [{ diet: undefined }, "spec.diet", "required"],
    [{ diet: "Grass" }, "spec.diet", "enum"],
    [{ home: { nme: "a" } }, "spec.home.nme", "unknown-field"],
    [{ container: { ports: [{ containerPort: "80" }] } }, "spec.container.ports[0].containerPort", "type"],
    [{ named: { meals: [{ food: 1 }] } }, "spec.named.meals[0].food", "type"],
    [{ pack: [{ diet: "Fish", inlined: { key: 1 } }] }, "spec.pack[0].inlined.key", "type"],
  ])("finds the fault in %j", (spec, path, code) => expect(issuesOf(spec)).toMatchObject([{ path, code }]));

  it.each([{ small: -1 }, { large: -1 }, { large: 1.5 }])("refuses the unsigned integer in %j", (numbers) => {
    expect(issuesOf({ numbers })).toHaveLength(1);
  });
});
