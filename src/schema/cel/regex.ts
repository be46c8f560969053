// `matches`, and Kubernetes' regex library. Patterns are RE2, so one search takes time in proportion to the text.
import type { RE2JS } from "re2js";
import { compilePattern } from "../../definitions/pattern.js";
import { charge, readText } from "./budget.js";
import { fail, type Library } from "./values.js";

/** Compiles a pattern, and charges for one search of the text. */
function prepare(text: string, source: string): RE2JS {
  // This is the server's price, and it also covers compiling.
  charge((readText(text).length / 10) * (readText(source).length / 4));
  let pattern: RE2JS;
  try {
    pattern = compilePattern(source);
  } catch {
    return fail("the pattern is not valid RE2");
  }
  // Counted repeats, as in `(a?){1000}`, make a large program of a short pattern. The server does not price that.
  charge((text.length * Math.max(0, pattern.programSize() - 25 * source.length)) / 1000);
  return pattern;
}

/**
 * A text that charges for each read past the first few passes. A search for `a*b|a` in `aaa…` reads to the end to find
 * one letter, so finding all matches takes quadratic time, and only the reads show that.
 */
class MeteredText extends String {
  readonly #text: string;
  #freeReads: number;

  constructor(text: string) {
    super(text);
    this.#text = text;
    this.#freeReads = 10 * text.length;
  }

  override charCodeAt(at: number): number {
    if (--this.#freeReads < 0) charge(0.1);
    return this.#text.charCodeAt(at);
  }

  override indexOf(part: string, from = 0): number {
    const at = this.#text.indexOf(part, from);
    charge(((at < 0 ? this.length : at) - from) / 10_000);
    return at;
  }
}

function findAll(text: string, source: string, most = -1n): string[] {
  const pattern = prepare(text, source);
  const matcher = pattern.matcher(
    most === 1n || text.length < 100 ? text : (new MeteredText(text) as unknown as string),
  );
  const found: string[] = [];
  for (let end = -1; (most < 0 || found.length < most) && matcher.find(); end = matcher.end()) {
    // Go skips an empty match right after another.
    if (matcher.end() > end) found.push(matcher.group()!);
  }
  return found;
}

/** The functions that take a pattern. */
export const regex: Library = {
  matches: (text, source) => prepare(text, source).test(text),
  find: (text, source) => findAll(text, source, 1n)[0] ?? "",
  findAll,
};
