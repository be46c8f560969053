import { RE2JS } from "re2js";

const compiled = new Map<string, RE2JS>();

/** A pattern as Go reads it, which matches in linear time. Throws if it is not valid RE2. */
export function compilePattern(source: string): RE2JS {
  let pattern = compiled.get(source);
  if (!pattern) compiled.set(source, (pattern = RE2JS.compile(source)));
  return pattern;
}
