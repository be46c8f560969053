/** The texts in a `Warning` header, whose entries look like `299 - "text"`. */
export function parseWarnings(header: string | null): string[] {
  if (!header) return [];
  // A header shows each byte as a character.
  const entries = new TextDecoder().decode(Uint8Array.from(header, (character) => character.charCodeAt(0)));
  return Array.from(entries.matchAll(/\b299 \S+ "((?:[^"\\]|\\.)*)"/g), ([, text]) => text!.replace(/\\(.)/g, "$1"));
}

/** Prints each warning once, remembering the last thousand. */
export function createWarningPrinter(): (warning: string) => void {
  const printed = new Set<string>();
  return (warning) => {
    if (printed.has(warning)) return;
    if (printed.add(warning).size > 1000) printed.delete(printed.values().next().value!);
    console.warn(`Kubernetes warning: ${warning}`);
  };
}
