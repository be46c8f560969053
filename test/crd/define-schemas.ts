// Schemas of three libraries, and values that lie near their limits.
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import fc from "fast-check";
import { builtIn, markers } from "kubewire/crd";
import * as v from "valibot";
import * as z from "zod";

const uuid = "123e4567-e89b-42d3-a456-426614174000";

// prettier-ignore
export const samples = {
  text: [
    "", "a", "ab", "abc", "Abc", "abcd", "auto", "other", "a\nb", "a\rb", "a b", "a\u00a0b", "\u212a", "é", "-a", "a-", "5%",
    "😀", "a😀", "😀😀", "a😀b", "😀".repeat(6), "😀".repeat(7), "a".repeat(12), "a".repeat(13),
  ],
  format: [
    "", "my-svc", "a.io", "a.io.", "a.b1", "-a.io", `${"a.".repeat(127)}io`, "a@b.io", "A <a@b.io>", "a@b", "a..b@c.io",
    "https://a.io#x", "HTTP://u:p@a.io:8080/a b?%zz", "http://a.io:65536", "http://", "http://a b", "http://1.2.3.999",
    "http://[::1]/", "http://my-svc", "mailto:a@b.io", "/path", "s3://bucket/key", "file:///etc/a", "redis://a:b",
    "1.2.3.4", "01.2.3.4", "::1", "::ffff:1.2.3.4", "1::2::3", "1.2.3.0/24", "::ffff:1.2.3.4/96", "::1/129",
    uuid, uuid.toUpperCase(), uuid.replaceAll("-", ""), "YQ==", "YQ", "Y", "P1DT2H", "P", "P1DT", "P1W", "P1W1D", "1.2.3",
    "2024-01-01", "2024-02-31", "2024-01-01T10:00", "2024-01-01T10:00:00Z", "2024-01-01 10:00:00Z",
    "2024-01-01T10:00:00+02:00", "2024-01-01T10:00:00", "10:00", "10:00:00", "😀",
  ],
  number: [-3, -2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4.5, 6, 97, 2 ** 31, 1e12],
  intOrString: [-1, 0, 1, 2, 97, 1.5, "", "a", "auto", "other", "5%", "1", "😀😀"],
  boolean: [true, false],
};

type Group = keyof typeof samples;

export interface Field {
  schema: any;
  isOptional?: boolean;
  fallback?: unknown;
}

type Mode = "strip" | "strict" | "loose";

/** One library's way to write each thing. */
export interface Kit {
  leaves: Record<Group, any[]>;
  unknown: any;
  literal(value: string): any;
  nullable(schema: any): any;
  list(schema: any, maxItems?: number): any;
  record(schema: any, keys?: any): any;
  object(fields: Record<string, Field>, mode: Mode): any;
  union(one: any, other: any): any;
  /** A union of objects by their field `type`. */
  tagged(one: any, other: any): any;
  xor?(one: any, other: any): any;
  and(one: any, other: any): any;
  standard(schema: any): any;
}

const mapFields = (fields: Record<string, Field>, change: (field: Field) => unknown): any =>
  Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, change(field)]));

// prettier-ignore
const regexes = [
  /^[a-z]+$/i, /^[a-z]+$/iu, /^a.b$/, /^a.b$/s, /^a.b$/u, /^\S+$/, /\s/, /^b$/m, /^.$/, /^\p{L}+$/u, /^[^-]/, /^(?!-)[a-z-]+(?<!-)$/,
];

const zod: Kit = {
  // prettier-ignore
  leaves: {
    text: [
      z.string(), z.string().min(2).max(3), z.string().max(12), z.string().length(2), z.enum(["a", "auto"]), z.literal("a"),
      z.string().startsWith("a").endsWith("b"), z.string().includes("b", { position: 1 }), z.string().lowercase(),
      z.templateLiteral([z.number(), "%"]), z.string().min(1).meta({ id: "named" }).max(3).regex(/^A/i),
      ...regexes.map((regex) => z.string().regex(regex)),
    ],
    format: [
      z.hostname(), z.email(), z.email({ pattern: z.regexes.html5Email }), z.url(), z.httpUrl(), z.url({ protocol: /^https?$/ }),
      z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6(), z.uuid(), z.guid(), z.base64(), z.base64url(), z.hex(), z.iso.date(),
      z.iso.time(), z.iso.duration(), z.iso.datetime(), z.iso.datetime({ offset: true }), z.iso.datetime({ local: true }),
    ],
    number: [
      z.number(), z.int(), z.int32(), z.float32(), z.int().min(0.5), z.int().lt(2.5), z.int().multipleOf(1.5),
      z.int().multipleOf(2).multipleOf(3), z.number().multipleOf(0.5), z.number().multipleOf(1.5), z.number().multipleOf(2),
      z.literal(1), z.literal([1, 2.5]), z.number().positive(),
      ...[0.5, 1.5, -0.5, -1.5].flatMap((n) => [z.number().min(n), z.number().gt(n), z.number().max(n), z.number().lt(n)]),
    ],
    intOrString: [
      z.int().min(1), z.literal("auto"), z.literal([1, "a"]), z.string().regex(/%$/), z.string().max(1),
      z.union([z.literal("auto"), z.int().min(1)]), z.union([z.int().max(1), z.string().min(2)]),
    ],
    boolean: [z.boolean(), z.literal(true)],
  },
  unknown: z.unknown(),
  literal: z.literal,
  nullable: z.nullable,
  list: (schema, maxItems) => (maxItems ? z.array(schema).max(maxItems) : z.array(schema)),
  record: (schema, keys = z.string()) => z.record(keys, schema),
  object: (fields, mode) =>
    ({ strip: z.object, strict: z.strictObject, loose: z.looseObject })[mode](
      mapFields(fields, ({ schema, isOptional, fallback }) =>
        fallback === undefined ? (isOptional ? schema.optional() : schema) : schema.default(fallback),
      ),
    ),
  union: (one, other) => z.union([one, other]),
  tagged: (one, other) => z.discriminatedUnion("type", [one, other]),
  xor: (one, other) => z.xor([one, other]),
  and: z.intersection,
  standard: (schema) => schema,
};

const text = (...actions: any[]) => v.pipe(v.string(), ...(actions as []));
const number = (...actions: any[]) => v.pipe(v.number(), ...(actions as []));

const valibot: Kit = {
  // prettier-ignore
  leaves: {
    text: [
      text(), text(v.minLength(2), v.maxLength(3)), text(v.maxLength(12)), text(v.length(2)), text(v.nonEmpty()),
      text(v.maxCodePoints(2)), text(v.startsWith("a"), v.endsWith("b")), text(v.excludes("b")), text(v.slug(), v.maxLength(3)),
      v.picklist(["a", "auto"]), text(v.values(["a", "abc"]), v.minLength(2)), ...regexes.map((regex) => text(v.regex(regex))),
    ],
    format: [
      v.email(), v.rfcEmail(), v.url(), v.ip(), v.ipv4(), v.ipv6(), v.uuid(), v.base64(), v.isoDate(), v.isoDateTime(),
      v.isoTimestamp(), v.isoTime(), v.hexadecimal(),
    ].map((action) => text(action)),
    number: [
      number(), number(v.integer()), number(v.minValue(0.5), v.integer()), number(v.multipleOf(0.5)),
      number(v.multipleOf(2), v.multipleOf(3)), number(v.minValue(0.5), v.ltValue(1.5)), number(v.gtValue(-1.5), v.maxValue(-0.5)),
      v.picklist([1, 2.5]), v.literal(1),
    ],
    intOrString: [number(v.integer(), v.minValue(1)), v.literal("auto"), v.picklist([1, "a"]), text(v.maxLength(3))],
    boolean: [v.boolean(), v.literal(true)],
  },
  unknown: v.unknown(),
  literal: v.literal,
  nullable: v.nullable,
  list: (schema, maxItems) => (maxItems ? v.pipe(v.array(schema), v.maxLength(maxItems)) : v.array(schema)),
  record: (schema, keys = v.string()) => v.record(keys, schema),
  object: (fields, mode) =>
    ({ strip: v.object, strict: v.strictObject, loose: v.looseObject })[mode](
      mapFields(fields, ({ schema, isOptional, fallback }) =>
        isOptional || fallback !== undefined ? v.optional(schema, fallback) : schema,
      ),
    ),
  union: (one, other) => v.union([one, other]),
  tagged: (one, other) => v.variant("type", [one, other]),
  and: (one, other) => v.intersect([one, other]),
  standard: toStandardJsonSchema,
};

const ark = (definition: unknown): any => type.raw(definition);

const arktype: Kit = {
  // prettier-ignore
  leaves: {
    text: ["string", "2 <= string <= 3", "string <= 12", "string == 2", "'a' | 'auto'", "string.alpha", ...regexes].map(ark),
    format: ["email", "url", "ip", "ip.v4", "ip.v6", "uuid", "base64", "date.iso", "semver", "hex"].map((name) => ark(`string.${name}`)),
    number: ["number", "number.integer", "number % 2", "0.5 <= number < 1.5", "-1.5 < number <= -0.5", "1 | 2.5", "number.safe"].map(ark),
    intOrString: ["number.integer >= 1", "'auto'", "1 | 'a'", "string <= 3"].map(ark),
    boolean: ["boolean", "true"].map(ark),
  },
  unknown: ark("unknown"),
  literal: (value) => ark(`'${value}'`),
  nullable: (schema) => schema.or("null"),
  list: (schema, maxItems) => (maxItems ? schema.array().atMostLength(maxItems) : schema.array()),
  record: (schema) => ark({ "[string]": schema }),
  object: (fields, mode) =>
    ark({
      "+": { strip: "delete", strict: "reject", loose: "ignore" }[mode],
      ...mapFields(fields, ({ schema, isOptional, fallback }) =>
        fallback === undefined ? (isOptional ? schema.optional() : schema) : schema.default(fallback),
      ),
    }),
  union: (one, other) => one.or(other),
  tagged: (one, other) => one.or(other),
  and: (one, other) => one.and(other),
  standard: (schema) => schema,
};

export const kits = { zod, valibot, arktype };

/** The library's verdict: its output, or undefined if it refuses the value. */
export function parse(schema: any, value: unknown): { value: unknown } | undefined {
  const result = schema["~standard"].validate(structuredClone(value));
  return result.issues ? undefined : result;
}

export interface Drawn {
  schema: any;
  text: string;
  /** Draws a value, which often fits and often just misses. */
  value(): unknown;
}

/**
 * What the alternatives of one union have in common. They declare the same fields, because the server, unlike a library,
 * also checks a field that only another alternative declares.
 */
type Outline =
  | Group
  | { list: Outline }
  | { record: Outline }
  | { fields: Record<string, Outline>; mode: Mode; isTagged: boolean };

/** Gives a function that draws a schema for a `spec`. */
export function randomSchemas(kit: Kit, seed: number): () => Drawn {
  const [numbers] = fc.sample(fc.noBias(fc.infiniteStream(fc.nat(1e6))), { seed, numRuns: 1 });
  const below = (limit: number): number => numbers!.next().value % limit;
  const chance = (percent: number) => below(100) < percent;
  const pick = <T>(items: readonly T[]): T => items[below(items.length)]!;
  const modes = ["strip", "strict", "loose"] as const;

  function outline(depth: number): Outline {
    if (depth === 0 || chance(35))
      return pick(["text", "text", "format", "number", "number", "intOrString", "boolean"]);
    if (chance(35)) return chance(60) ? { list: outline(depth - 1) } : { record: outline(depth - 1) };
    const keys = pick([["a"], ["a", "b"], ["x-y"]]);
    return {
      fields: Object.fromEntries(keys.map((key) => [key, outline(depth - 1)])),
      mode: pick(modes),
      isTagged: chance(25),
    };
  }

  function leaf(group: Group): Drawn {
    if (chance(3))
      return { schema: kit.unknown, text: "unknown", value: () => pick([1, "a", null, { k: { n: null } }]) };
    const index = below(kit.leaves[group].length);
    const schema = kit.leaves[group][index];
    const all: unknown[] = samples[group];
    const valid = all.filter((each) => parse(schema, each));
    const value = () => (chance(65) ? pick(valid) : pick(chance(85) ? all : [null, true, 1, "a", {}, []]));
    return { schema, text: `${group}[${index}]`, value };
  }

  function object(fields: Record<string, Outline>, mode: Mode, tag?: string): Drawn {
    const drawn = Object.entries(fields).map(([key, each]) => {
      const field = draw(each);
      const fallback = typeof each === "string" && chance(12) ? field.value() : undefined;
      const isUsable = typeof fallback !== "object" && parse(field.schema, fallback);
      return { key, ...field, isOptional: chance(35), fallback: isUsable ? fallback : undefined };
    });
    // Each tagged alternative also has a field that the other lacks.
    const own = tag
      ? { type: { schema: kit.literal(tag) }, [tag]: { schema: kit.leaves.boolean[0], isOptional: true } }
      : {};
    const texts = drawn.map(
      ({ key, text, isOptional, fallback }) =>
        `${key}${isOptional ? "?" : ""}: ${text}${fallback === undefined ? "" : ` = ${fallback}`}`,
    );
    return {
      schema: kit.object({ ...Object.fromEntries(drawn.map((field) => [field.key, field])), ...own }, mode),
      text: `${mode}{${texts.join(", ")}}`,
      value: () => ({
        ...Object.fromEntries(drawn.filter(() => chance(88)).map(({ key, value }) => [key, value()])),
        ...(tag && { type: pick([tag, tag, "left", "right"]), ...(chance(40) && { [tag]: true }) }),
        ...(chance(20) && { extra: { k: 1 } }),
      }),
    };
  }

  function single(shape: Outline): Drawn {
    if (typeof shape === "string") return leaf(shape);
    if ("fields" in shape) return object(shape.fields, chance(90) ? shape.mode : pick(modes));
    const item = draw("list" in shape ? shape.list : shape.record);
    const items = () => Array.from({ length: below(3) }, item.value);
    if ("record" in shape) {
      const index = chance(40) ? below(kit.leaves.text.length) : 0;
      const value = () => Object.fromEntries(items().map((each) => [pick(samples.text), each]));
      return {
        schema: kit.record(item.schema, kit.leaves.text[index]),
        text: `record(text[${index}], ${item.text})`,
        value,
      };
    }
    const maxItems = pick([undefined, 1, 5]);
    return { schema: kit.list(item.schema, maxItems), text: `list(${item.text}, ${maxItems})`, value: items };
  }

  function draw(shape: Outline): Drawn {
    if (chance(10)) {
      const { schema, text, value } = draw(shape);
      return { schema: kit.nullable(schema), text: `nullable(${text})`, value: () => (chance(25) ? null : value()) };
    }
    const isTagged = typeof shape === "object" && "fields" in shape && shape.isTagged;
    if (!isTagged && chance(68)) return single(shape);
    const name = isTagged ? "tagged" : pick(["union", "union", "and", kit.xor ? "xor" : "union"] as const);
    const [one, other] = ["left", "right"].map((tag) =>
      isTagged
        ? object(shape.fields, shape.mode, tag)
        : chance(20) && typeof shape === "string"
          ? draw(shape)
          : single(shape),
    ) as [Drawn, Drawn];
    try {
      const schema = kit[name]!(one.schema, other.schema);
      return { schema, text: `${name}(${one.text}, ${other.text})`, value: () => pick([one, other]).value() };
    } catch {
      // arktype refuses an intersection that nothing fits, and a union whose output is ambiguous.
      return one;
    }
  }

  return () => object({ it: outline(2) }, "strip");
}

const [a, b] = [z.object({ type: z.literal("a"), size: z.int() }), z.object({ type: z.literal("b"), url: z.string() })];

const leaves = [
  z.string(),
  z.string().min(1).max(9).startsWith("a").endsWith("z"),
  z.email(),
  z.url(),
  z.uuid(),
  z.ipv4(),
  z.cidrv4(),
  z.base64(),
  z.iso.datetime(),
  z.boolean(),
  z.int(),
  z.int32().positive(),
  z.int().lt(2.5),
  z.number().multipleOf(0.5),
  z.int().default(1),
  z.enum(["a", "b"]).default("a"),
  z.literal([1, "a"]),
  z.unknown(),
  z.union([z.int(), z.string()]),
  z.discriminatedUnion("type", [a, b]),
  z.array(z.string()).meta(markers({ listType: "set" })),
  z.array(a).meta(markers({ listKeys: ["type"] })),
  z.looseObject({}).meta(markers({ embeddedResource: true })),
  ...(["Quantity", "IntOrString", "Time", "Condition", "ResourceRequirements"] as const).map((name) =>
    z.literal(builtIn(name)),
  ),
];

/** zod schemas in any combination, with markers and built-in types. Many of them have no CRD. */
export const zodSchemas = fc.letrec<{ schema: z.ZodType }>((tie) => {
  const shape = fc.dictionary(fc.constantFrom("a", "b", "type", "metadata", "x-y"), tie("schema"), { maxKeys: 3 });
  const pair = fc.tuple(tie("schema"), tie("schema"));
  return {
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves),
      tie("schema").chain((each) =>
        fc.constantFrom(
          each.optional(),
          each.nullable(),
          each.describe("Text"),
          z.array(each).max(3),
          z.record(z.string(), each),
          z.record(z.enum(["a", "b"]), each),
        ),
      ),
      shape.chain((fields) => fc.constantFrom(z.object(fields), z.strictObject(fields), z.looseObject(fields))),
      pair.chain(([one, other]) =>
        fc.constantFrom<z.ZodType>(
          z.union([one, other]),
          one.and(other),
          z.union([z.object({ one }), z.object({ one: other, other })]),
        ),
      ),
    ),
  };
}).schema;
