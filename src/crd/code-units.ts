// Without the flag `u`, JavaScript matches UTF-16 code units, so `.` takes half of an emoji. The server matches whole
// characters. Whether the two agree depends on what stands beside the `.`, or beside any other class that takes halves.
import type { AST } from "@eslint-community/regexpp";
import { matchesAstral, spellsAstral } from "./characters.js";

/**
 * What can come next to a character: the `free` end of a pattern without an anchor, a `run` such as `.*`, a `half` such
 * as `.`, or a `boundary`, which is anything that cannot take half of an emoji. `skip` means that nothing is consumed.
 */
type Neighbour = "free" | "run" | "half" | "boundary" | "skip";

/** 1 looks to the right, and -1 to the left. */
type Direction = 1 | -1;

const isLookaround = (node: AST.Node): boolean => node.type === "Assertion" && "alternatives" in node;

const inOrder = <T>(items: T[], direction: Direction): T[] => (direction === 1 ? items : items.toReversed());

function startOfSequence(elements: AST.Element[], direction: Direction): Neighbour[] {
  const found: Neighbour[] = [];
  for (const element of inOrder(elements, direction)) {
    const own = startOf(element, direction);
    found.push(...own.filter((each) => each !== "skip"));
    if (!own.includes("skip")) return found;
  }
  return [...found, "skip"];
}

function startOf(element: AST.Element, direction: Direction): Neighbour[] {
  if (isLookaround(element)) return ["skip"];
  if (element.type === "Assertion") return ["boundary"];
  if ("alternatives" in element)
    return element.alternatives.flatMap(({ elements }) => startOfSequence(elements, direction));
  if (element.type !== "Quantifier") return [matchesAstral(element.raw, "") ? "half" : "boundary"];
  const inner = startOf(element.element, direction);
  if (element.min > 0) return inner;
  const isRun = element.max === Infinity && !("alternatives" in element.element) && inner.includes("half");
  return isRun ? ["run", "skip"] : [...inner, "skip"];
}

function neighboursOf(node: AST.Node, direction: Direction): Neighbour[] {
  const { parent } = node;
  if (!parent || isLookaround(node)) return ["free"];
  let own: Neighbour[] = ["skip"];
  if (parent.type === "Quantifier" && parent.max > 1) own = [...startOf(parent.element, direction), "skip"];
  if (parent.type === "Alternative") {
    const index = parent.elements.indexOf(node as AST.Element);
    own = startOfSequence(
      direction === 1 ? parent.elements.slice(index + 1) : parent.elements.slice(0, index),
      direction,
    );
  }
  // A lookaround starts at an anchor, and its other end is free.
  if (parent.type === "Assertion") return [(parent.kind === "lookahead") === (direction === 1) ? "free" : "boundary"];
  return own.includes("skip") ? [...own, ...neighboursOf(parent, direction)] : own;
}

/** The quantifier that repeats the character by itself, as in `.+` and `(?:.|\n)+`. */
function quantifierOf({ parent }: AST.Node): AST.Quantifier | undefined {
  if (parent?.type === "Quantifier") return parent;
  const isAlone = parent?.type === "Alternative" && parent.elements.length === 1;
  return isAlone && !isLookaround(parent.parent) ? quantifierOf(parent.parent) : undefined;
}

/**
 * For a character that can match half of an emoji: whether its translation should match a whole one. It is undefined
 * where neither choice means the same, as in `^.{3}$`, and in `^..$`, which one emoji matches.
 */
export function takesWholeEmoji(character: AST.Element, flags: string): boolean | undefined {
  if (spellsAstral(character.raw)) return undefined;
  const quantifier = quantifierOf(character);
  const { min = 1, max = 1 } = quantifier ?? {};
  if (min > 1 || (max > 1 && max < Infinity)) return undefined;
  if (min === 0 && max === Infinity) return true;
  // The flag `y` anchors the start.
  const before = neighboursOf(quantifier ?? character, -1).filter((each) => each !== "free" || !flags.includes("y"));
  const around = [...before, ...neighboursOf(quantifier ?? character, 1)];
  if (around.includes("half")) return undefined;
  return max === Infinity || around.includes("free") || around.includes("run");
}
