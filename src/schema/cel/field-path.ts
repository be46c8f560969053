const step = /\.([^.[\]]+)|\['((?:\\.|[^'\\])*)'\]/g;

const unescape = (_: string, letter: string): string => "\x07\b\f\n\r\t\v"["abfnrtv".indexOf(letter)] ?? letter;

/** The keys in a rule's `fieldPath`, such as `.limits['a.b']`. */
export const stepsOf = (fieldPath = ""): string[] =>
  Array.from(fieldPath.matchAll(step), ([, name, quoted]) => name ?? quoted!.replace(/\\(.)/g, unescape));

/** Whether the text is nothing but such keys. An index such as `[0]` is not allowed. */
export const isFieldPath = (fieldPath: string): boolean => fieldPath.replace(step, "") === "";
