import fc from "fast-check";
import { KubewireError, type Fields } from "kubewire/runtime";
import { withoutUndefined } from "../../core/objects/values.js";
import type { CustomKind, Rule, Schema } from "../../definitions/schema.js";
import { checkRules } from "../cel/rules.js";
import { Findings } from "../findings.js";
import { identities } from "../validate/lists.js";
import { SchemaNode } from "../validate/node.js";
import { applyDefaults, prune, validate } from "../validate/operations.js";
import { allSteps, Walk } from "../validate/walk.js";
import { alternativesOf } from "./alternatives.js";
import { dnsLabels, numbers, strings, stringsForRules } from "./arbitrary-scalars.js";
import { BoundedFilter } from "./bounded-filter.js";

/** Values to choose from, by a path such as `spec.tracks[].title`; `[]` stands for any item or map value. */
export type Samples = Record<string, readonly unknown[]>;

type Arbitrary = fc.Arbitrary<unknown>;

/** Shrinks towards the first. */
const either = (...choices: fc.MaybeWeightedArbitrary<unknown>[]): Arbitrary =>
  fc.oneof({ withCrossShrink: true }, ...choices);

const sometimes = (instead: unknown, weight: number, arbitrary: Arbitrary, ownWeight: number): Arbitrary =>
  either({ weight, arbitrary: fc.constant(instead) }, { weight: ownWeight, arbitrary });

function anyJson(depth = 2): Arbitrary {
  const leaves = [fc.constant(null), fc.boolean(), fc.integer(), fc.string()];
  if (depth === 0) return either(...leaves);
  const inner = anyJson(depth - 1);
  return either(...leaves, fc.array(inner, { maxLength: 2 }), fc.dictionary(dnsLabels, inner, { maxKeys: 2 }));
}

const recordOf = (entries: [string, Arbitrary][]): fc.Arbitrary<Fields> =>
  fc
    .tuple(...entries.map(([, each]) => each))
    .map((values) => withoutUndefined(Object.fromEntries(entries.map(([key], index) => [key, values[index]]))));

class Builder {
  readonly unusedSamples: Set<string>;
  readonly #samples: Map<string, readonly unknown[]>;

  constructor(samples: Samples) {
    this.#samples = new Map(Object.entries(samples));
    this.unusedSamples = new Set(this.#samples.keys());
  }

  /** Valid values for a schema. `outerRules` are those above it that name it. */
  values(schema: Schema, path: string, outerRules: Rule[] = []): Arbitrary {
    const samples = this.#samples.get(path);
    this.unusedSamples.delete(path);
    const node = new SchemaNode(schema);
    const isValid = (value: unknown): boolean => {
      const findings = new Findings();
      checkRules(new Walk(allSteps, findings).visit(value, node), node, findings);
      return findings.issues.length === 0;
    };
    const giveUp = (): Error =>
      new KubewireError(`could not make a valid value for ${path}; give some under the option "samples"`);
    if (samples) return new BoundedFilter(fc.constantFrom(...samples), isValid, giveUp);
    const rules = [...outerRules, ...(schema["x-kubernetes-validations"] ?? [])];
    const hinted = schema.type === "string" && !schema.enum ? stringsForRules(rules) : [];
    const candidates = either(this.candidates(schema, path, rules), ...hinted);
    const orNull = schema.nullable ? sometimes(null, 1, candidates, 3) : candidates;
    return new BoundedFilter(orNull, isValid, giveUp);
  }

  candidates(schema: Schema, path: string, rules: Rule[] = schema["x-kubernetes-validations"] ?? []): Arbitrary {
    return either(...alternativesOf(schema).map((each) => this.#plain(each, path, rules)));
  }

  #plain(schema: Schema, path: string, rules: Rule[]): Arbitrary {
    if (schema.enum) return fc.constantFrom(...schema.enum);
    switch (schema.type) {
      case "boolean":
        return fc.boolean();
      case "integer":
      case "number":
        return numbers(schema);
      case "string":
        return strings(schema);
      case "array":
        return this.#lists(schema, path, rules);
      case "object":
        return this.#objects(schema, path, rules);
      default:
        // Without a type, a pattern marks a quantity. Lengths that no string has mark an alternative for integers.
        if (schema["x-kubernetes-int-or-string"] || schema.pattern) {
          const integers = numbers({ ...schema, type: "integer" });
          return (schema.minLength ?? 0) > (schema.maxLength ?? Infinity)
            ? integers
            : either(integers, strings(schema));
        }
        return schema.properties ? this.#objects(schema, path, rules) : anyJson();
    }
  }

  #lists(schema: Schema, path: string, rules: Rule[]): Arbitrary {
    const { minItems = 0, maxItems = Infinity, "x-kubernetes-list-type": listType = "atomic" } = schema;
    const lists = fc.array(this.values(schema.items!, `${path}[]`, rules), {
      minLength: minItems,
      maxLength: Math.min(maxItems, minItems + 3),
    });
    if (listType === "atomic") return lists;
    return lists.map((items) => [
      ...new Map(identities(items, schema).map((identity, index) => [identity, items[index]])).values(),
    ]);
  }

  #objects(schema: Schema, path: string, rules: Rule[]): Arbitrary {
    const { properties = {}, additionalProperties: additional, minProperties = 0, maxProperties = Infinity } = schema;
    const isResource = schema["x-kubernetes-embedded-resource"];
    const required = new Set(schema.required);
    const below = (key: string): string => (path ? `${path}.${key}` : key);
    const keys = Object.keys(properties).filter((key) => !isResource || !/^(apiVersion|kind|metadata)$/.test(key));
    // Wide, deep schemas would give huge objects if every other field were set.
    const depth = path.split(".").length;
    const presence = Math.max(minProperties, Math.min(maxProperties, depth > 3 ? 2 : 5));
    const absence = Math.max(keys.length - presence, Math.ceil(presence / 3));
    const fields = keys.map((key): [string, Arbitrary] => {
      const values = this.values(
        properties[key]!,
        below(key),
        rules.filter(({ rule }) => rule.includes(`.${key}`)),
      );
      return [key, required.has(key) ? values : sometimes(undefined, absence, values, presence)];
    });
    if (isResource) fields.push(...this.#metaFields(properties, below));
    const unknown = additional === true || schema["x-kubernetes-preserve-unknown-fields"] ? anyJson() : undefined;
    const rest = typeof additional === "object" ? this.values(additional, `${path}[]`, rules) : unknown;
    if (!rest && !schema["x-kubernetes-validations"]) return recordOf(fields);
    if (!rest) {
      // Many rules allow only one or two of the optional fields.
      const few = fc.tuple(recordOf(fields), fc.subarray(keys, { maxLength: Math.min(2, keys.length) }));
      const isKept = (key: string, chosen: string[]): boolean =>
        required.has(key) || chosen.includes(key) || !keys.includes(key);
      return either(
        recordOf(fields),
        few.map(([all, chosen]) => Object.fromEntries(Object.entries(all).filter(([key]) => isKept(key, chosen)))),
      );
    }
    const named = new Set(fields.map(([key]) => key));
    fields.push(...[...required].filter((key) => !named.has(key)).map((key): [string, Arbitrary] => [key, rest]));
    const otherKeys = fc
      .oneof(dnsLabels, ...stringsForRules(schema["x-kubernetes-validations"] ?? []))
      .filter((key) => !named.has(key));
    const others = fc.dictionary(otherKeys, rest, { minKeys: minProperties, maxKeys: minProperties + 2 });
    return fc.tuple(others, recordOf(fields)).map(([extra, known]) => ({ ...extra, ...known }));
  }

  #metaFields(
    { apiVersion, kind, metadata }: Record<string, Schema>,
    below: (key: string) => string,
  ): [string, Arbitrary][] {
    const text = (key: string, pattern: string, own: Schema | undefined): Arbitrary =>
      this.values({ type: "string", pattern, ...own }, below(key));
    const textMap = sometimes(undefined, 2, fc.dictionary(dnsLabels, dnsLabels, { minKeys: 1, maxKeys: 2 }), 1);
    const name = text("metadata.name", "^[a-z][a-z0-9]*$", metadata?.properties?.["name"]);
    return [
      ["apiVersion", text("apiVersion", "^v[1-9]$", apiVersion)],
      ["kind", text("kind", "^[A-Z][a-z]+$", kind)],
      [
        "metadata",
        recordOf([
          ["name", name],
          ["labels", textMap],
          ["annotations", textMap],
        ]),
      ],
    ];
  }
}

/** Objects of a kind as the server would store them: valid, pruned and defaulted. */
export function objectsOf<T>(
  kind: CustomKind<T>,
  samples: Samples = {},
  accepts: (object: T) => boolean = () => true,
): fc.Arbitrary<T> {
  const builder = new Builder(samples);
  const candidates = builder.candidates({ type: "object", ...kind.schema, "x-kubernetes-embedded-resource": true }, "");
  for (const path of builder.unusedSamples)
    throw new KubewireError(`samples: ${kind.apiVersion} ${kind.kind} has no field ${path}`);
  const typeMeta = { apiVersion: kind.apiVersion, kind: kind.kind };
  return new BoundedFilter(
    candidates.map((object) => applyDefaults(kind, prune(kind, { ...(object as Fields), ...typeMeta }) as object)),
    (object) => validate(kind, object, { status: "check" }).issues.length === 0 && accepts(object),
    () =>
      new KubewireError(
        `could not make a valid ${kind.kind} that the filter accepts; narrow its fields with the option "samples"`,
      ),
  );
}
