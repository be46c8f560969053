import { formatQuantity } from "kubewire";
import fc from "fast-check";
import { jsonFields, resolver, withoutNull } from "../../src/generator/model/queries.js";
import type { Field, Model, Scalar, Struct, Type } from "../../src/generator/model/types.js";

// Random objects in the form that the server shows, which both codecs must therefore give back unchanged.

const text = fc.oneof(
  fc.string({ maxLength: 6 }),
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.string({ minLength: 120, maxLength: 140 }),
);
const key = fc.oneof(fc.string({ unit: "binary", maxLength: 3 }), fc.constantFrom("constructor", "10", "9", "a"));
const int32 = fc.oneof(fc.constant(0), fc.integer());
const instant = fc.date({ min: new Date("0002-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
const mapOf = (value: fc.Arbitrary<unknown>, minKeys = 1) =>
  fc.dictionary(key, value, { minKeys, maxKeys: 3, noNullPrototype: true });
const jsonLeaf = fc.oneof(text, fc.boolean(), fc.maxSafeInteger(), fc.constant(-0.25));
const json = fc.oneof(jsonLeaf, fc.array(jsonLeaf, { maxLength: 2 }), mapOf(fc.option(jsonLeaf), 0));

const scalars: Record<Scalar, fc.Arbitrary<unknown>> = {
  string: text,
  boolean: fc.boolean(),
  int32,
  int64: fc.oneof(int32, fc.maxSafeInteger()),
  double: fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((value) => value + 0),
  bytes: fc.uint8Array({ maxLength: 9 }).map((bytes) => Buffer.from(bytes).toString("base64")),
  time: fc
    .oneof(
      instant,
      fc.integer({ min: 0 }).map((seconds) => new Date(seconds * 1000)),
    )
    .map((date) => date.toISOString().replace(/\.\d+/, "")),
  microTime: instant.map((date) => date.toISOString().replace("Z", "017Z")),
  duration: fc.constantFrom("0s", "1m0s", "-1.5s", "2562047h47m16.854775807s", "1.001µs", "7ns", "20ms"),
  quantity: fc
    .tuple(fc.integer(), fc.constantFrom("", "n", "m", "k", "Ki", "Mi", "e3"))
    .map(([amount, suffix]) => formatQuantity(amount + suffix)),
  intOrString: fc.oneof(int32, text),
  json,
  rawExtension: json,
  fieldsV1: mapOf(
    mapOf(
      fc.constant(null).map(() => ({})),
      0,
    ),
    0,
  ),
  stringList: fc.array(text, { maxLength: 2 }),
};

export function objectArbitraries(model: Model) {
  const resolve = resolver(model.modules);
  const structs = new Map<Struct, fc.Arbitrary<object>[]>();

  function valueOf(type: Type, depth: number): fc.Arbitrary<unknown> {
    if (type.form === "scalar") return scalars[type.scalar];
    if (type.form === "nullable") return valueOf(type.type, depth);
    if (type.form === "list") return fc.array(valueOf(type.item, depth), { minLength: 1, maxLength: 3 });
    if (type.form === "map") return mapOf(valueOf(type.value, depth));
    if (type.form === "union") return fc.oneof(...type.members.map((member) => valueOf(member, depth)));
    const declaration = resolve(type as never)!;
    return declaration.form === "alias" ? valueOf(declaration.type, depth) : objectOf(declaration, depth - 1);
  }

  /** Undefined where JSON leaves the field out. */
  function fieldOf({ type, wire }: Field, depth: number, width: number): fc.Arbitrary<unknown> {
    const bare = withoutNull(type);
    const canBeNil = wire!.pointer || bare.form === "list" || bare.form === "map";
    const omitsZero = wire!.whenZero === "omit" && (!canBeNil || (bare.form === "scalar" && bare.scalar === "bytes"));
    const present = () => valueOf(type, depth).map((value) => (omitsZero && !value ? undefined : value));
    if (!canBeNil && type.form !== "nullable") return present();
    const nil = fc.constant(null).map(() => ({ omit: undefined, show: null, "empty-list": [] })[wire!.whenZero]);
    // About four of a struct's optional fields are set, however many it has.
    return depth <= 0
      ? nil
      : fc.oneof(
          { arbitrary: nil, weight: Math.max(1, width - 4) },
          { arbitrary: present(), weight: Math.min(4, depth) },
        );
  }

  function objectOf(struct: Struct, depth: number): fc.Arbitrary<object> {
    if (!structs.has(struct)) structs.set(struct, []);
    const fields = jsonFields(struct, resolve);
    return (structs.get(struct)![Math.max(depth, 0)] ??= fc
      .tuple(...fields.map((field) => fieldOf(field, depth, fields.length)))
      .map((values) =>
        Object.fromEntries(
          fields.map(({ name }, index) => [name, values[index]]).filter(([, value]) => value !== undefined),
        ),
      ));
  }

  return (struct: Struct) => {
    const { apiVersion, kind, anonymous } = struct.kind!.facts;
    return objectOf(struct, 8).map((object) => (anonymous ? object : { apiVersion, kind, ...object }));
  };
}
