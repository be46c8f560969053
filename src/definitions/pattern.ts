import { RE2JS } from "re2js";

const compiled = new Map<string, RE2JS>();

/** A pattern as Go reads it, which matches in linear time. Throws if it is not valid RE2. */
export function compilePattern(source: string): RE2JS {
  let pattern = compiled.get(source);
  if (pattern) return pattern;
  // A CEL rule can take its pattern from the object.
  if (compiled.size >= 2000) compiled.clear();
  compiled.set(source, (pattern = RE2JS.compile(source)));
  return pattern;
}
