// Every name and text from the input passes through here on its way into code, and so stays text.

export const pure = "/* @__PURE__ */";

const isIdentifier = (name: string): boolean => /^[A-Za-z_$][\w$]*$/.test(name);

export const quote = (text: string): string => JSON.stringify(text);

/** A literal that keeps the text's line breaks. */
export const template = (text: string): string => `\`${text.replace(/[\\`]|\$\{/g, "\\$&")}\``;

export const propertyName = (name: string): string => (isIdentifier(name) ? name : quote(name));

/** In an object literal, only a computed `__proto__` is an ordinary key. */
export const literalKey = (name: string): string => (name === "__proto__" ? `[${quote(name)}]` : propertyName(name));

export const member = (object: string, name: string): string =>
  isIdentifier(name) ? `${object}.${name}` : `${object}[${quote(name)}]`;

/** A JSON value as a one-line expression. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, child]) => `${literalKey(key)}: ${literal(child)}`);
  return entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}";
}

const lineBreak = /\r\n|[\n\r\u2028\u2029]/;

export const lineComment = (text: string): string => `// ${text.split(lineBreak).join(" ")}`;

/** A JSDoc block and a line break, or nothing. `tags` are each a name and its text. */
export function jsDoc(description = "", tags: [string, string][] = [], indent = ""): string {
  // An `@` would start a tag or a compiler pragma.
  const safe = (text: string): string => text.replaceAll("*/", "*\\/").replace(/(?<![\w`])@/g, "\\@");
  const lines = [
    ...(description.trim() ? safe(description.trim()).split(lineBreak) : []),
    ...tags.map(([name, text]) => `@${name} ${safe(text).split(lineBreak).join(" ")}`.trim()),
  ];
  if (lines.length === 0) return "";
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${`${indent} * ${line}`.trimEnd()}\n`).join("")}${indent} */\n`;
}
