const step = /\.([^.[\]]+)|\['((?:\\.|[^'\\])*)'\]/g;

/** The keys in a rule's `fieldPath`, such as `.limits['a.b']`. */
export const stepsOf = (fieldPath = ""): string[] =>
  Array.from(fieldPath.matchAll(step), ([, name, quoted]) => name ?? quoted!.replace(/\\(.)/g, "$1"));

/** Whether the text is nothing but such keys. An index such as `[0]` is not allowed. */
export const isFieldPath = (fieldPath: string): boolean => fieldPath.replace(step, "") === "";
