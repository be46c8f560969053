import type { Rule } from "../definitions/schema.js";

/** What Kubernetes' schemas can say and JSON Schema cannot. */
export interface Markers {
  /** CEL rules, in which `self` is the value. */
  rules?: readonly (string | Rule)[] | undefined;
  /** For a list of objects: the fields that identify an item. */
  listKeys?: readonly string[] | undefined;
  /** For a list: `set` refuses repeats. */
  listType?: "atomic" | "set" | undefined;
  /** For an object: `atomic` has one owner under server-side apply. */
  mapType?: "atomic" | "granular" | undefined;
  /** The value is a whole object, with `apiVersion` and `kind`. */
  embeddedResource?: boolean | undefined;
}

/** Keywords for a schema library's metadata, as in `z.array(port).meta(markers({ listKeys: ["name"] }))`. */
export const markers = ({
  rules,
  listKeys,
  listType,
  mapType,
  embeddedResource,
}: Markers): Record<string, unknown> => ({
  ...(rules?.length && {
    "x-kubernetes-validations": rules.map((rule) => (typeof rule === "string" ? { rule } : rule)),
  }),
  ...(listType && { "x-kubernetes-list-type": listType }),
  ...(listKeys && { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": listKeys }),
  ...(mapType && { "x-kubernetes-map-type": mapType }),
  ...(embeddedResource && { "x-kubernetes-embedded-resource": true }),
});
