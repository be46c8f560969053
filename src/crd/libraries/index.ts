// Reads a library's schema as JSON Schema. Any library with Standard JSON Schema works. For three of them, a module here
// adds what their JSON Schema leaves out, such as a pattern's flags.
import { isRecord, KubewireError } from "kubewire/runtime";
import { differencesOf } from "../../core/objects/values.js";
import type { Schema } from "../../definitions/schema.js";
import { failAt, fieldAt, type JsonSchemaNode } from "../json-schema.js";
import { toStructural } from "../structural.js";
import type { StandardJsonSchema } from "../types.js";
import { arktype } from "./arktype.js";
import type { Library } from "./library.js";
import { valibot } from "./valibot.js";
import { zod } from "./zod.js";

const libraries = new Map<unknown, (schema: object) => Library>(Object.entries({ zod, valibot, arktype }));

/** Runs `action` while `Date` tells a time in 2001. No other code sees that, because `action` is synchronous. */
function atAnotherTime<T>(action: () => T): T {
  const [RealDate, time] = [Date, 1e12];
  const OtherDate = new Proxy(RealDate, {
    construct: (target, given) => Reflect.construct(target, given.length > 0 ? given : [time]),
    get: (target, key) => (key === "now" ? () => time : Reflect.get(target, key)),
  });
  Reflect.set(globalThis, "Date", OtherDate);
  try {
    return action();
  } finally {
    Reflect.set(globalThis, "Date", RealDate);
  }
}

/** The CRD's schema that means the same as a library's. `path` names it in errors. */
export function structuralOf(schema: StandardJsonSchema, path: string): Schema {
  const standard = schema?.["~standard"];
  if (!standard?.jsonSchema?.input) {
    failAt(path)("expected a schema of a library that implements Standard JSON Schema, such as zod 4.2 or later");
  }
  const { libraryOptions, correct = (node) => node }: Library = libraries.get(standard.vendor)?.(schema) ?? {};

  function write(): JsonSchemaNode {
    try {
      return standard.jsonSchema.input({ target: "draft-2020-12", libraryOptions });
    } catch (cause) {
      const remedy = "use only types that JSON has, such as a string for a date";
      throw new KubewireError(`${path}: ${(cause as Error).message}; ${remedy}`, { cause });
    }
  }

  const json = write();
  const structural = toStructural(json, path, correct);
  // A library calls a default's function each time that it writes the schema. A random value or the time then differs.
  const again = atAnotherTime(write);
  const [change] =
    JSON.stringify(again) === JSON.stringify(json) ? [] : differencesOf(structural, toStructural(again, path, correct));
  if (change) {
    failAt(fieldAt(path, change.keys).path)(
      "the default changes each time, and a CRD holds one value; make the field optional, and fill it in with a mutating webhook",
    );
  }
  return structural;
}

/** JSON Schema does not say whether the whole value may be absent, but the library's own check does. */
export function isOptional(schema: StandardJsonSchema): boolean {
  const result = schema["~standard"].validate?.(undefined);
  return isRecord(result) && !(result instanceof Promise) && !result["issues"];
}
