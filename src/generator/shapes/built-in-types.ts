import { builtInFields } from "kubewire/built-in-fields";
import { leavesOf } from "../model/queries.js";
import type { Field, Reference } from "../model/types.js";

/** A struct that the package exports, such as `Container` in kubewire/core/v1. */
export class BuiltInStruct {
  readonly reference: Reference;
  /** The fields' JSON names. A kind's `apiVersion` and `kind` are among them. */
  readonly keys: string[];
  readonly #json: string;
  #fields: Map<string, Field> | undefined;

  /** Takes a line of the table that `printFieldTypes` in emit/schemas.ts writes. */
  constructor(line: string) {
    const [fullName = "", keys = "", json = ""] = line.split("\t");
    const [module = "", name = ""] = fullName.split(".");
    this.reference = { form: "reference", module, name, isBuiltIn: true };
    this.keys = keys ? keys.split(" ") : [];
    this.#json = json;
  }

  /** By JSON name. They are parsed on first use, since a run needs the fields of few structs. */
  get fields(): Map<string, Field> {
    if (this.#fields) return this.#fields;
    const fields = JSON.parse(this.#json) as Field[];
    for (const leaf of fields.flatMap(({ type }) => leavesOf(type))) {
      const target = leaf.form === "scalar" ? leaf.enumeration : leaf;
      if (target?.form === "reference") target.isBuiltIn = true;
    }
    return (this.#fields = new Map(fields.map((field) => [field.name, field])));
  }
}

let byName: Map<string, BuiltInStruct> | undefined;

const readTable = (): Map<string, BuiltInStruct> =>
  new Map(builtInFields.split("\n").map((line) => [line.slice(0, line.indexOf("\t")), new BuiltInStruct(line)]));

/** Every built-in struct, by a name such as `core/v1.Container`. */
export const builtInStructs = (): Map<string, BuiltInStruct> => (byName ??= readTable());

export const builtInStruct = ({ module, name }: Reference): BuiltInStruct | undefined =>
  builtInStructs().get(`${module}.${name}`);

export const metaType = (name: string): Reference => ({ form: "reference", module: "meta/v1", name, isBuiltIn: true });
