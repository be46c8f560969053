// From a JavaScript regular expression to limits that accept the same strings on the server, whose syntax is RE2.
import { RegExpParser, type AST } from "@eslint-community/regexpp";
import { compilePattern } from "../definitions/pattern.js";
import type { Schema } from "../definitions/schema.js";
import { isUnicode, matchesAstral, translateCharacter } from "./characters.js";
import { takesWholeEmoji } from "./code-units.js";
import type { Fail, Regex } from "./json-schema.js";
import { allOf, anyOf } from "./limits.js";

const lineBreak = "[\\n\\r\\x{2028}\\x{2029}]";

const isAssertion = (element: AST.Element | undefined, kind: AST.Assertion["kind"]): boolean =>
  element?.type === "Assertion" && element.kind === kind;

function parse({ source, flags }: Regex, fail: Fail): AST.Pattern {
  try {
    const modes = { unicode: flags.includes("u"), unicodeSets: flags.includes("v") };
    return new RegExpParser({ ecmaVersion: 2024 }).parsePattern(source, 0, source.length, modes);
  } catch (error) {
    return fail(`${(error as Error).message}; rewrite the pattern`);
  }
}

function hasAstral(element: AST.Element, flags: string): boolean {
  if (element.type === "Assertion") return false;
  if (element.type === "Quantifier") return hasAstral(element.element, flags);
  if (element.type === "Backreference") return true;
  return "alternatives" in element
    ? element.alternatives.some(({ elements }) => elements.some((each) => hasAstral(each, flags)))
    : matchesAstral(element.raw, flags);
}

const excludesAstral = ({ elements }: AST.Alternative, flags: string): boolean =>
  !flags.includes("m") &&
  isAssertion(elements[0], "start") &&
  isAssertion(elements.at(-1), "end") &&
  !elements.some((each) => hasAstral(each, flags));

/** Whether every string that matches has only characters of one UTF-16 code unit, and so no emoji. */
export const allowsNoAstral = (regex: Regex, fail: Fail): boolean =>
  parse(regex, fail).alternatives.every((each) => excludesAstral(each, regex.flags));

/** Translates one alternative of the whole pattern. */
function translateAlternative(alternative: AST.Alternative, flags: string, fail: Fail): Schema {
  const { elements } = alternative;
  const mayMatchHalves = !isUnicode(flags) && !excludesAstral(alternative, flags);
  const refuse = (what: string): never =>
    fail(`the pattern is not RE2, which has no ${what}; rewrite it, or use a CEL rule`);
  const sequence = (items: AST.Element[]): string => items.map(translate).join("");
  const choice = (options: AST.Alternative[]): string => options.map((each) => sequence(each.elements)).join("|");

  function assertion(element: AST.Assertion): string {
    if ("alternatives" in element) return refuse("lookaround, except directly after ^ or before $");
    if (element.kind === "word" || !flags.includes("m")) return element.raw;
    // RE2 knows only one of JavaScript's four line breaks. At either end of the pattern, it does no harm to consume one.
    if (element === elements.at(element.kind === "start" ? 0 : -1)) return `(?:${element.raw}|${lineBreak})`;
    return fail("with the flag m, ^ and $ can stand only at the ends of the pattern; write \\n for the others");
  }

  function character(element: AST.Element): string {
    if (flags.includes("v") && /\\q|\\p\{(RGI|Basic)_|Sequence\}/.test(element.raw)) refuse("classes of strings");
    const takesAstral = mayMatchHalves && matchesAstral(element.raw, flags) ? takesWholeEmoji(element, flags) : true;
    if (takesAstral === undefined)
      fail(
        `in the pattern, ${element.raw} matches half of an emoji, and the server matches whole characters; add the flag u`,
      );
    // A backslash that starts no escape, as in `\c`, stands for itself.
    return translateCharacter(element.raw === "\\" ? "\\\\" : element.raw, flags, takesAstral);
  }

  function translate(element: AST.Element): string {
    switch (element.type) {
      case "Assertion":
        return assertion(element);
      case "Backreference":
        return refuse("backreference");
      case "Quantifier":
        return translate(element.element) + element.raw.slice(element.element.raw.length).replace(/\b0+(?=\d)/g, "");
      case "Group":
        return `(?:${choice(element.alternatives)})`;
      case "CapturingGroup":
        return `(${choice(element.alternatives)})`;
      default:
        return character(element);
    }
  }

  function limit(translated: string): Schema {
    const pattern = flags.includes("y") ? `^(?:${translated})` : translated;
    try {
      compilePattern(pattern);
    } catch {
      fail("the pattern repeats more than 1,000 times, which RE2 does not allow; limit the string's length instead");
    }
    return pattern ? { pattern } : {};
  }

  /** A lookaround at an anchor is a second pattern that the whole string must match, or must not. */
  function lookaround({ kind, negate, alternatives }: AST.LookaroundAssertion): Schema {
    const own = limit(kind === "lookahead" ? `^(?:${choice(alternatives)})` : `(?:${choice(alternatives)})$`);
    return negate ? { not: own } : own;
  }

  const atAnchors: AST.Element[] = [];
  if (!/[my]/.test(flags)) {
    if (isAssertion(elements[0], "start"))
      for (let index = 1; isAssertion(elements[index], "lookahead"); index++) atAnchors.push(elements[index]!);
    if (isAssertion(elements.at(-1), "end"))
      for (let index = -2; isAssertion(elements.at(index), "lookbehind"); index--) atAnchors.push(elements.at(index)!);
  }
  const main = sequence(elements.filter((each) => !atAnchors.includes(each)));
  return allOf(limit(main), ...(atAnchors as AST.LookaroundAssertion[]).map(lookaround));
}

/** The limits under which the server accepts the strings that the expression matches. */
export function patternLimits(regex: Regex, fail: Fail): Schema {
  const limits = parse(regex, fail).alternatives.map((each) => translateAlternative(each, regex.flags, fail));
  const arePlain = limits.every((each) => Object.keys(each).join() === "pattern");
  return arePlain ? { pattern: limits.map(({ pattern }) => pattern).join("|") } : anyOf(...limits);
}
