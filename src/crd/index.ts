export { builtIn, type BuiltInName } from "./built-in.js";
export { defineCrd } from "./define.js";
export { markers, type Markers } from "./markers.js";
export type {
  CrdOptions,
  DefinedCrd,
  DefinedKind,
  DefinedObject,
  StandardJsonSchema,
  VersionOptions,
} from "./types.js";
export type { Rule } from "../definitions/schema.js";
