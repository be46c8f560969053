// One character of a pattern, such as `a`, `.` or `[^\s,]`, from JavaScript's syntax to RE2's, which the server uses.
// The two differ in `.`, `\s`, escapes and case folding. So JavaScript is asked which characters match, and those are listed.

/** The first and the last code point. */
type Range = [number, number];

const lastCodePoint = 0x10ffff;

/** The characters that take two UTF-16 code units, such as emoji. */
const astral: Range = [0x10000, lastCodePoint];

export const isUnicode = (flags: string): boolean => /[uv]/.test(flags);

function textOf([first, last]: Range): string {
  let text = "";
  for (let start = first; start <= last; start += 4096) {
    const length = Math.min(4096, last + 1 - start);
    text += String.fromCodePoint(...Array.from({ length }, (_, index) => start + index));
  }
  return text;
}

let basicText: string | undefined;

/** The code points in `text`, which is in ascending order, that match. */
function search(text: string, source: string, flags: string): Range[] {
  const ranges: Range[] = [];
  // A run without a limit would overflow the engine's stack.
  for (const [run] of text.matchAll(new RegExp(`(?:${source}){1,1000}`, `${flags.replace(/[^isuv]/g, "")}g`))) {
    const [first, last] = [run.codePointAt(0)!, Array.from(run.slice(-2)).at(-1)!.codePointAt(0)!];
    const previous = ranges.at(-1);
    const follows = previous && (previous[1] + 1 === first || (previous[1] === 0xd7ff && first === 0xe000));
    if (follows) previous[1] = last;
    else ranges.push([first, last]);
  }
  return ranges;
}

/** Whether it has an astral character, or half of one, as text or as an escape. */
export const spellsAstral = (source: string): boolean => /[\ud800-\udfff]|\\ud[89a-f]/i.test(source);

/** Whether it may match some astral characters and not others. Any other class matches all of them, or none. */
const selectsAstral = (source: string): boolean => spellsAstral(source) || /\\[pP]|\\u\{/.test(source);

/** Whether it can match an astral character or, without the flag `u`, half of one. */
export function matchesAstral(source: string, flags: string): boolean {
  if (!isUnicode(flags)) return spellsAstral(source) || search("\ud83d", source, flags).length > 0;
  return selectsAstral(source) || search("😀", source, flags).length > 0;
}

function rangesOf(source: string, flags: string, takesAstral: boolean): Range[] {
  basicText ??= textOf([0, 0xd7ff]) + textOf([0xe000, 0xffff]);
  if (isUnicode(flags) && selectsAstral(source)) return search(basicText + textOf(astral), source, flags);
  const ranges = search(basicText, source, flags);
  if (!takesAstral || !matchesAstral(source, flags)) return ranges;
  const start = ranges.at(-1)?.[1] === 0xffff ? ranges.pop()![0] : astral[0];
  return [...ranges, [start, lastCodePoint]];
}

function complementOf(ranges: Range[]): Range[] {
  const gaps = ranges.map(([first], index): Range => [index === 0 ? 0 : ranges[index - 1]![1] + 1, first - 1]);
  return gaps.filter(([first, last]) => first <= last);
}

function spell(code: number): string {
  const character = String.fromCodePoint(code);
  if (/[\w ]/.test(character)) return character;
  const escape = { "\t": "\\t", "\n": "\\n", "\r": "\\r" }[character];
  if (escape) return escape;
  return /[!-~]/.test(character) ? `\\${character}` : `\\x{${code.toString(16)}}`;
}

const spellRanges = (ranges: Range[]): string =>
  ranges.map(([first, last]) => (first === last ? spell(first) : `${spell(first)}-${spell(last)}`)).join("");

/** Text that means the same in both syntaxes, and so can stay as its author wrote it. */
const sharedEscape = String.raw`\\[dDwWnrt!-/:-@[-^\x60{-~]`;
const sharedCharacter = String.raw`${sharedEscape}|(?![.\\[\]{}])[ -~]`;
const sharedClass = String.raw`\[(?!\^?\])(?!.*(?:\\[dDwW]-[^\]]|-\\[dDwW]))(?:${sharedEscape}|(?![\\[\]])[ -~])+\]`;
const shared = new RegExp(`^(?:${sharedCharacter}|${sharedClass})$`);

/** Both syntaxes have Unicode's general categories, such as `\p{Lu}`. Listing one would take kilobytes. */
const generalCategory = /\\[pP]\{[LMNPSZ][a-z]?\}/g;

/** RE2 for one character of a pattern. With `takesAstral` false, it leaves out the astral characters. */
export function translateCharacter(source: string, flags: string, takesAstral: boolean): string {
  const plain = isUnicode(flags) ? source.replace(generalCategory, "\\w") : source;
  if (takesAstral && !/[iv]/.test(flags) && shared.test(plain)) return source;
  const ranges = rangesOf(source, flags, takesAstral);
  const [first, last] = [ranges[0], ranges.at(-1)];
  if (!first || !last) return "[^\\s\\S]";
  if (first[0] === last[1]) return spell(first[0]);
  if (last[1] < lastCodePoint) return `[${spellRanges(ranges)}]`;
  return first === last && first[0] === 0 ? "[\\s\\S]" : `[^${spellRanges(complementOf(ranges))}]`;
}
