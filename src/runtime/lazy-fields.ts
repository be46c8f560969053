// `fieldsV1` is half of a pod and is rarely read, so it stays text until it is. It is an own, enumerable accessor.

interface Cell {
  text: string | undefined;
  value: unknown;
  reviver?: (key: string, value: unknown) => unknown;
}

/** A hidden key rather than a private field, which a reactive framework's proxy could not reach. */
const cellKey: unique symbol = /* @__PURE__ */ Symbol("fieldsV1");

interface Entry {
  [cellKey]: Cell;
}

function get(this: Entry): unknown {
  const cell = this[cellKey];
  if (cell.text) {
    cell.value = JSON.parse(cell.text, cell.reviver);
    cell.text = undefined;
  }
  return cell.value;
}

/** On a frozen entry this throws, as assignment to data does. */
function set(this: Entry, value: unknown): void {
  this[cellKey] = { text: undefined, value };
}

const accessor: PropertyDescriptor = { get, set, enumerable: true, configurable: true };

/** `text` must be valid JSON. */
export function defineLazyFields(entry: object, text: string): void {
  Object.defineProperty(entry, "fieldsV1", accessor);
  Object.defineProperty(entry, cellKey, { value: { text, value: undefined }, writable: true });
}

/** The JSON text of an entry's `fieldsV1`, if nobody has read, replaced or deleted it. */
export function unparsedFields(entry: object): string | undefined {
  const text = (entry as Partial<Entry>)[cellKey]?.text;
  return text && Object.getOwnPropertyDescriptor(entry, "fieldsV1")?.get === get ? text : undefined;
}

const freezing = (_: string, value: unknown): unknown => Object.freeze(value);

/** If an entry's `fieldsV1` is still text, has it frozen at every depth once it is parsed. Tells whether it was. */
export function freezeUnparsedFields(entry: object): boolean {
  const isUnparsed = unparsedFields(entry) !== undefined;
  if (isUnparsed) (entry as Entry)[cellKey].reviver = freezing;
  return isUnparsed;
}
