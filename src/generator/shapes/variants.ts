import type { Schema } from "../../definitions/schema.js";
import type { Variant } from "../model/types.js";

/** The field, if a branch asks for one field and for nothing else. */
const soleField = (branch: Schema): string | undefined =>
  Object.keys(branch).length === 1 && branch.required?.length === 1 ? branch.required[0] : undefined;

/**
 * Which fields go together, as far as an object's `oneOf` or `anyOf` says so in terms of `required`. Every valid
 * object fits one of the variants; the rest is left to validation.
 */
export function variantsOf({ oneOf, anyOf, properties = {} }: Schema): Variant[] | undefined {
  // A field with a default is there for the server even where the user leaves it out.
  const isPlain = (key: string): boolean => Object.hasOwn(properties, key) && properties[key]!.default === undefined;
  const branches = oneOf ?? anyOf;
  if (!branches || branches.length > 32) return undefined;
  const variants = branches.map((branch) => {
    const rivals = [
      ...(oneOf ?? []).filter((other) => other !== branch),
      ...(branch.not ? (branch.not.anyOf ?? [branch.not]) : []),
    ];
    const isExact = !branch.not?.anyOf || Object.keys(branch.not).length === 1;
    const present = [...new Set(branch.required)].filter(isPlain);
    const absent = new Set(isExact ? rivals.flatMap((rival) => soleField(rival) ?? []) : []);
    return { present, absent: [...absent].filter((key) => isPlain(key) && !present.includes(key)) };
  });
  return variants.every(({ present, absent }) => present.length + absent.length > 0) ? variants : undefined;
}
