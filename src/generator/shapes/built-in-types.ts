import { builtInFields } from "kubewire/built-in-fields";
import { leavesOf } from "../model/queries.js";
import type { Field, Reference } from "../model/types.js";

/** A struct that the package exports, such as `Container` in kubewire/core/v1. */
export interface BuiltInStruct {
  reference: Reference;
  /** By JSON name. A kind's `apiVersion` and `kind` are among them, with literal types. */
  fields: Map<string, Field>;
}

let byName: Map<string, BuiltInStruct> | undefined;

function readTable(): Map<string, BuiltInStruct> {
  const rows = Object.entries(JSON.parse(builtInFields) as Record<string, Field[]>);
  return new Map(
    rows.map(([fullName, fields]) => {
      const [module, name] = fullName.split(".") as [string, string];
      const reference: Reference = { form: "reference", module, name, isBuiltIn: true };
      for (const leaf of fields.flatMap(({ type }) => leavesOf(type))) {
        const target = leaf.form === "scalar" ? leaf.enumeration : leaf;
        if (target?.form === "reference") target.isBuiltIn = true;
      }
      return [fullName, { reference, fields: new Map(fields.map((field) => [field.name, field])) }];
    }),
  );
}

/** Every built-in struct, by a name such as `core/v1.Container`. */
export const builtInStructs = (): Map<string, BuiltInStruct> => (byName ??= readTable());

export const builtInStruct = ({ module, name }: Reference): BuiltInStruct | undefined =>
  builtInStructs().get(`${module}.${name}`);

export const metaType = (name: string): Reference => ({ form: "reference", module: "meta/v1", name, isBuiltIn: true });
