/** Characters that look like a space, or like nothing, and that YAML takes for text. They come in with text pasted from web pages. */
export const falseSpaces: RegExp = /[\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]/g;

/** Names the first false space in a text, as in `a no-break space (U+00A0)`. */
export function nameFalseSpace(text: string): string | undefined {
  const character = text.match(falseSpaces)?.[0];
  if (!character) return undefined;
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return `${/[\u00a0\u2007\u202f]/.test(character) ? "a no-break space" : "an unusual space"} (U+${code})`;
}
