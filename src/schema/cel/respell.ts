// The CEL library's parser lacks a few spellings that Go's has. They are replaced, token by token, with ones it knows.

/** The library drops parentheses, so `(x)` becomes a call of this function. */
export const groupMarker = "group__";

/** The optional entry `?x` becomes `optional__ ? 0 : x`, since only a conditional takes in all that follows it. */
export const optionalMarker = "optional__";

const rawString = /[bB]?[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"\n\r]*"|'[^'\n\r]*')/;
const escapedString =
  /[bB]?(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n\r])*"|'(?:\\.|[^\\'\n\r])*')/;
const comment = /\/\/[^\n]*/;
const number = /0x[\da-fA-F]+[uU]?|\d*\.?\d+(?:[eE][-+]?\d+)?[uU]?/;
const tokens = new RegExp(
  [rawString, escapedString, comment, number, /\w+/, /[^]/].map(({ source }) => source).join("|"),
  "g",
);

const byteEscapes = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => `\\x${byte.toString(16)}`).join("");

/** The library ends a raw string late if a backslash comes last, and cuts each character of bytes to one byte. */
function respellString(token: string): string {
  const [, bytes, raw, quote, body] = /^([bB]?)([rR]?)("""|'''|"|')([^]*)\3$/.exec(token)!;
  const text = body!.replace(/\r\n?/g, "\n");
  const quoted = raw ? JSON.stringify(text) : quote + text + quote;
  return bytes ? `b${quoted.replace(/\P{ASCII}+/gu, byteEscapes)}` : quoted;
}

const endsOperand = (token: string): boolean => token !== "in" && /[\w"')\]}]$/.test(token);

/** The same expression, in the part of CEL's syntax that the library reads as Go does. */
export function respell(source: string): string {
  let previous = "";
  let beforePrevious = "";

  function replacementOf(token: string): string {
    if (/.["']$/s.test(token)) return respellString(token);
    if (/^\.\d/.test(token)) return ` 0${token}`;
    if (token === "(" && !endsOperand(previous)) return ` ${groupMarker}(`;
    // `.self` is `self`, looked up from the root of all namespaces.
    if (token === "." && !endsOperand(previous) && previous !== ".") return " ";
    // The library reserves these two names, which Go allows for a loop's variable.
    if (/^(prototype|__proto__)$/.test(token) && previous !== "." && beforePrevious + previous !== ".?")
      return `${token}__`;
    const startsEntry = previous === "," || previous === "{" || (previous === "[" && !endsOperand(beforePrevious));
    return token === "?" && startsEntry ? `${optionalMarker} ? 0 : ` : token;
  }

  return source.replace(tokens, (token) => {
    if (/^(\/\/|[ \t\r\n\f])/.test(token)) return " ";
    const replacement = replacementOf(token);
    [beforePrevious, previous] = [previous, token];
    return replacement;
  });
}
