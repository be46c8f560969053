// Mirrors `keyList.Less` in go-yaml v2's sorter.go, through which kubectl prints YAML.

const isLetter = (codePoint: number): boolean => /\p{L}/u.test(String.fromCodePoint(codePoint));

/** The digits that start at an index; empty if there are none. */
const digitsAt = (text: string, index: number): string => /^\d*/.exec(text.slice(index))![0];

/** Orders keys as kubectl does: other characters come before letters, and `a2` comes before `a10`. */
export function compareKeys(one: string, other: string): number {
  let index = 0;
  while (index < one.length && one.codePointAt(index) === other.codePointAt(index)) index++;
  const [a, b] = [one.codePointAt(index), other.codePointAt(index)];
  if (a === undefined || b === undefined) return one.length - other.length;
  const [isALetter, isBLetter] = [isLetter(a), isLetter(b)];
  if (isALetter || isBLetter) return Number(isALetter) - Number(isBLetter) || a - b;
  // In the middle of a number, as in 105 against 17, a zero is not a leading one.
  const isInNumber = (one[index] === "0" || other[index] === "0") && /[1-9]0*$/.test(one.slice(0, index));
  const [digitsOfA, digitsOfB] = [digitsAt(one, index), digitsAt(other, index)];
  // Go's int64 wraps around.
  const numberOf = (digits: string): bigint => BigInt.asIntN(64, BigInt((isInNumber ? "1" : "0") + digits));
  return Number(numberOf(digitsOfA) - numberOf(digitsOfB)) || digitsOfA.length - digitsOfB.length || a - b;
}
