import { randomUUID } from "node:crypto";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import { builtIn, defineCrd, markers } from "kubewire/crd";
import { assertRoundTrip } from "kubewire/schema";
import { parseYaml, toYaml } from "kubewire/yaml";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import * as z from "zod";

const names = { group: "example.com", kind: "Site", plural: "sites", scope: "Namespaced" } as const;
const withField = (it: z.ZodType) => defineCrd({ ...names, versions: { v1: { spec: z.object({ it }) } } });
const schemaOf = (it: z.ZodType) =>
  (withField(it).crd.spec.versions[0].schema!.openAPIV3Schema as any).properties.spec.properties.it;
const [a, b] = [z.object({ type: z.literal("a"), size: z.int() }), z.object({ type: z.literal("b"), url: z.string() })];

test.each<[z.ZodType, object]>([
  [
    z.int().gt(0).max(5).default(1).describe("Size"),
    { type: "integer", minimum: 0, exclusiveMinimum: true, maximum: 5, default: 1, description: "Size" },
  ],
  [z.string().nullable(), { type: "string", nullable: true }],
  [z.enum(["a", "b"]).nullable(), { type: "string", nullable: true, allOf: [{ enum: ["a", "b"] }] }],
  [z.union([z.literal(1), z.literal(2)]), { type: "integer", enum: [1, 2] }],
  [
    z.union([z.int().min(1).max(9), z.string().regex(/%$/)]),
    { "x-kubernetes-int-or-string": true, minimum: 1, maximum: 9, pattern: "%$" },
  ],
  [z.email(), { type: "string", pattern: expect.stringContaining("@") }],
  [z.string().regex(/^\u00e9$/), { type: "string", pattern: "^\\x{e9}$" }],
  [z.string().regex(/^[a-z]([-a-z0-9]*\.)?\d{2}$/), { type: "string", pattern: "^[a-z]([-a-z0-9]*\\.)?\\d{2}$" }],
  [z.string().regex(/^[a-z]+$/i), { type: "string", pattern: "^[A-Za-z]+$" }],
  [z.string().refine((text) => text > "a"), { type: "string" }],
  [z.array(z.boolean()).default(() => []), { type: "array", items: { type: "boolean" }, default: [] }],
  [z.unknown(), { "x-kubernetes-preserve-unknown-fields": true, nullable: true }],
  [z.record(z.string(), z.boolean()), { type: "object", additionalProperties: { type: "boolean" } }],
  [z.looseObject({}), { type: "object", "x-kubernetes-preserve-unknown-fields": true }],
  [
    z.object({ a: z.boolean() }).and(z.object({ b: z.boolean().optional() })),
    { type: "object", required: ["a"], properties: { a: { type: "boolean" }, b: { type: "boolean" } } },
  ],
  [
    z.discriminatedUnion("type", [a, b]),
    {
      type: "object",
      required: ["type"],
      properties: {
        type: { type: "string", enum: ["a", "b"] },
        size: expect.objectContaining({ type: "integer" }),
        url: { type: "string" },
      },
      anyOf: [
        { required: ["type", "size"], properties: { type: { enum: ["a"] } } },
        { required: ["type", "url"], properties: { type: { enum: ["b"] } } },
      ],
    },
  ],
])("converts %#", (it, expected) => expect(schemaOf(it)).toEqual(expected));

const tree: z.ZodType = z.object({
  get children() {
    return z.array(tree);
  },
});

test.each<[z.ZodType, RegExp]>([
  [tree, /^v1\.spec\.it\.children\[\]: .*recursive; unroll/],
  [z.tuple([z.string()]), /^v1\.spec\.it: .*tuple.*use an object/],
  [z.union([z.string(), z.array(z.string())]), /^v1\.spec\.it: .*array or string.*optional field for each/],
  [z.union([z.string(), z.number()]), /use an integer, or builtIn/],
  [z.string().regex(/a(?!b)/), /^v1\.spec\.it: the pattern is not RE2/],
  [z.date(), /^v1\.spec: .*a string for a date/],
  [z.array(z.record(z.string().min(2), z.string())), /keys would cost too much; take any string/],
  [z.record(z.string().min(2), z.unknown()), /give the values a type/],
  [z.array(a.partial()).meta(markers({ listKeys: ["type"] })), /^v1\.spec\.it: the list key type must be/],
  [z.union([a, b.extend({ port: z.int().default(80) })]), /port has a default in only some/],
  [z.literal("kubewire:Pud"), /no built-in type Pud/],
  [z.string().regex(/(a)\1/), /no backreference/],
  [z.string().regex(/^.{3}$/), /half of an emoji.*add the flag u/],
  [z.string().regex(/^a{1001}$/), /more than 1,000 times/],
  [z.number().multipleOf(0.01), /use an integer of a smaller unit/],
  [z.jwt(), /cannot check the format jwt/],
  [z.creditCard(), /cannot check the format credit_card/],
  [z.url({ hostname: /^a/ }), /cannot check a URL's protocol or hostname/],
  [z.file(), /^v1\.spec\.it: .*use a string/],
  [z.record(z.string().min(2), z.int()).and(z.record(z.string(), z.int())), /differ in their keys/],
  [z.int().catch(1), /use a default instead/],
  [z.coerce.number(), /use z\.number\(\)/],
  [z.string().pipe(z.email()), /a pipe of two schemas/],
  [z.union([a.strict(), b]), /make all strict, or none/],
  [z.partialRecord(z.enum(["a"]), z.int().default(1)), /partial record's defaults/],
  [z.string().default(() => randomUUID()), /^v1\.spec\.it: the default changes each time/],
  [z.object({ ids: z.array(z.string()).default(() => [randomUUID()]) }), /^v1\.spec\.it\.ids: the default changes/],
  [z.string().default(() => new Date().toISOString().slice(0, 10)), /the default changes/],
  [z.int().default(() => Math.floor(Date.now() / 1000)), /the default changes/],
  [z.int().min(1).default(0), /^v1\.spec\.it: the default .*; give a default that fits/],
  [z.record(z.string(), z.object({ n: z.int().min(1).default(0) })), /^v1\.spec\.it\[\]\.n: the default/],
  [
    z.union([a.extend({ size: z.int().min(1).default(0) }), b.extend({ size: z.int().default(0) })]),
    /size: the default/,
  ],
  [a.meta(markers({ rules: ["self.size <= "] })), /^v1\.spec\.it: the rule "self.size <= " .*; correct the rule/],
  [a.meta(markers({ rules: ["self.typo > 0"] })), /^v1\.spec\.it: the rule "self.typo > 0" .*typo/],
])("refuses with the path and a remedy: %#", (it, message) => expect(() => withField(it)).toThrow(message));

const withSpec = (spec: any) => defineCrd({ ...names, versions: { v1: { spec } } });
const valibotField = (it: any) => toStandardJsonSchema(v.object({ it }));

test.each<[unknown, RegExp]>([
  [valibotField(v.optional(v.string(), () => randomUUID())), /the default changes/],
  [valibotField(v.nullable(v.string(), "a")), /use nullish/],
  [valibotField(v.fallback(v.pipe(v.string(), v.email()), "a")), /use a default instead/],
  [valibotField(v.pipe(v.unknown(), v.string())), /a pipe of two schemas/],
  [valibotField(v.pipe(v.string(), v.creditCard())), /the action credit_card/],
  [valibotField(v.array(v.pipe(v.string(), v.maxLength(1000)))), /limit the size of each list/],
  [valibotField(v.tuple([v.string()])), /a tuple/],
  [valibotField(v.date()), /scalars that JSON has/],
  [type({ it: type("string").default(() => randomUUID()) }), /the default changes/],
  [type({ it: "string.date" }), /use string\.date\.iso/],
  [type({ it: "string.creditCard" }), /cannot check string\.creditCard/],
  [type({ it: "string.regex" }), /cannot check string\.regex/],
  [type({ it: /^a.b$/, other: /^a.b$/u }), /give both the same flags/],
  [type({ it: "string.json" }), /use a plain string/],
  [type({ it: "Date" }), /a string for a date/],
  [type({ it: "bigint" }), /only types that JSON has/],
  [type({ it: { "[/^a/]": "string" } }), /for its keys use a CEL rule/],
])("refuses in valibot and arktype too: %#", (spec, message) => {
  expect(() => withSpec(spec)).toThrow(message);
  expect(() => withSpec(spec)).toThrow(/^v1\.spec\.it(\[\])?: /);
});

test.each<unknown>([
  valibotField(
    v.pipe(
      v.string(),
      v.trim(),
      v.check((text) => text > "a"),
      v.brand("Name"),
    ),
  ),
  type({ it: type("string").narrow((text) => text > "a") }),
])("leaves out a refinement: %#", (spec) => {
  expect((withSpec(spec).versions.v1.schema as any).properties.spec.properties.it).toEqual({ type: "string" });
});

test("refuses a rule on the whole object that names no such field", () => {
  const versions = { v1: { spec: a, rules: ["self.spec.typo > 0"] } };
  expect(() => defineCrd({ ...names, versions })).toThrow(/^v1: the rule "self.spec.typo > 0"/);
});

describe("versions without a conversion webhook", () => {
  const count = z.object({ count: z.int() });
  const withOld = (v1beta1: any, more = {}) =>
    defineCrd({ ...names, storage: "v1", versions: { v1: { spec: count }, v1beta1 }, ...more });

  test.each([
    [{ spec: z.object({ size: z.int() }) }, "spec.count"],
    [{ spec: z.object({ count: z.string() }) }, "spec.count"],
    [{ spec: count.extend({ more: z.int().optional() }), served: false }, "spec.more"],
    [{ spec: count.loose() }, "spec"],
    [{ spec: count, status: count }, "status"],
  ])("are refused if they store different data: %#", (old, path) => {
    expect(() => withOld(old)).toThrow(`v1 and v1beta1 differ in ${path}, so`);
    expect(withOld(old, { conversion: "None" }).crd.spec.conversion).toEqual({ strategy: "None" });
    expect(withOld(old, { conversion: { url: "https://a.example.com" } }).crd.spec.conversion?.strategy).toBe(
      "Webhook",
    );
  });

  test("may differ in limits and descriptions", () => {
    const old = { spec: z.object({ count: z.int().max(3).describe("Text").optional() }) };
    expect(withOld(old).crd.spec.versions).toHaveLength(2);
  });
});

test("assertRoundTrip makes objects of a defined kind, and carries over a status as the webhook does", async () => {
  const size = z.union([z.literal("auto"), z.int().min(1)]);
  const spec = z.object({ size, disk: z.literal(builtIn("Quantity")), url: z.url() });
  const { v1 } = defineCrd({ ...names, versions: { v1: { spec, status: a } } }).versions;
  const seen: any[] = [];
  const convert = ({ metadata, spec, status }: any) => (seen.push({ ...spec, status }), { metadata, spec });
  await assertRoundTrip(v1, v1, convert, convert, { runs: 30 });
  expect(new Set(seen.map(({ size }) => typeof size))).toEqual(new Set(["number", "string"]));
  expect(new Set(seen.map(({ disk }) => typeof disk))).toEqual(new Set(["number", "string"]));
  expect(seen.some(({ status }) => status)).toBe(true);
});

test("refuses bad names, and several versions without a storage one", () => {
  const version = { spec: z.object({}) };
  expect(() => defineCrd({ ...names, plural: "Sites", versions: { v1: version } })).toThrow(/names\.plural: must be/);
  expect(() => defineCrd({ ...names, versions: { v1: version, v2: version } })).toThrow(/storage must name .* v1, v2/);
  expect(() => defineCrd({ ...names, versions: { v1: { spec: {} as any } } })).toThrow(/Standard JSON Schema/);
});

test("takes any library's schema", () => {
  const json = { type: "object", properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { type: ["string", "null"] } } };
  const { v1 } = defineCrd({
    ...names,
    versions: { v1: { spec: { "~standard": { jsonSchema: { input: () => json } } } } },
  }).versions;
  expect(v1.schema).toMatchObject({
    required: ["spec"],
    properties: { spec: { properties: { a: { type: "string", nullable: true } } } },
  });
});

test("toYaml quotes what kubectl would misread, and parseYaml reads it back", () => {
  const values = [{ y: "on", mode: "0644", skipped: undefined }, { a: [null, 1.5] }];
  expect(toYaml(...values)).toBe("mode: '0644'\n'y': 'on'\n---\na:\n- null\n- 1.5\n");
  expect(parseYaml(toYaml(...values))).toEqual(values);
  expect(() => toYaml({ a: NaN })).toThrow("a: expected a JSON value");
  expect(() => parseYaml("a: [", { fileName: "in.yaml" })).toThrow("in.yaml:1: invalid YAML");
});

test("a number field takes any large number, although an integer field does not", () => {
  const { v1 } = withField(z.object({ floats: z.record(z.string(), z.array(z.number())), size: z.int() })).versions;
  const withValue = (it: object): any => ({ spec: { it } });
  expect(v1.toJson(withValue({ floats: { a: [2 ** 60] } }))).toContain(`[${2 ** 60}]`);
  expect(() => v1.toJson(withValue({ size: 2 ** 60 }))).toThrow("spec.it.size: expected an integer");
});
