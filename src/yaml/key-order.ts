// Mirrors `keyList.Less` in go-yaml v2's sorter.go, through which kubectl prints YAML.

const isLetter = (character: string): boolean => /\p{L}/u.test(character);

/** The digits that start at an index; empty if there are none. */
const digitsAt = (characters: string[], index: number): string => /^\d*/.exec(characters.slice(index).join(""))![0];

/** Orders keys as kubectl does: other characters come before letters, and `a2` comes before `a10`. */
export function compareKeys(one: string, other: string): number {
  const [left, right] = [Array.from(one), Array.from(other)];
  const index = left.findIndex((character, at) => character !== right[at]);
  const [a, b] = [left[index], right[index]];
  if (a === undefined || b === undefined) return left.length - right.length;
  const byCharacter = a.codePointAt(0)! - b.codePointAt(0)!;
  if (isLetter(a) || isLetter(b)) return Number(isLetter(a)) - Number(isLetter(b)) || byCharacter;
  // In the middle of a number, as in 105 against 17, a zero is not a leading one.
  const isInNumber = (a === "0" || b === "0") && /[1-9]0*$/.test(left.slice(0, index).join(""));
  const lead = isInNumber ? "1" : "0";
  const [digitsOfA, digitsOfB] = [digitsAt(left, index), digitsAt(right, index)];
  // Go's int64 wraps around.
  const numberOf = (digits: string): bigint => BigInt.asIntN(64, BigInt(lead + digits));
  return Number(numberOf(digitsOfA) - numberOf(digitsOfB)) || digitsOfA.length - digitsOfB.length || byCharacter;
}
