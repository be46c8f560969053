import { clone } from "kubewire";

type Slip = (holder: any, key: any) => unknown;

const replace =
  (change: (value: any) => unknown): Slip =>
  (holder, key) =>
    (holder[key] = change(holder[key]) ?? holder[key]);

const ofText = (change: (text: string) => string) =>
  replace((value) => (typeof value === "string" ? change(value) : undefined));

/** The mistakes that people make in a manifest. One that does not fit a value leaves it as it is. */
const slips: Record<string, Slip> = {
  retyped: replace((value) =>
    typeof value === "string" ? 1 : Array.isArray(value) ? value[0] : typeof value === "object" ? [value] : `${value}`,
  ),
  miscased: ofText((text) => (/[A-Z]/.test(text) ? text.toLowerCase() : text.replace(/./, (c) => c.toUpperCase()))),
  negative: replace((value) => (typeof value === "number" ? -value : /^\d/.test(value?.[0]) ? `-${value}` : undefined)),
  misspelt(holder, key) {
    if (Array.isArray(holder)) return;
    holder[key.slice(0, -2) + key.slice(-1)] = holder[key];
    delete holder[key];
  },
  removed: (holder, key) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]),
  badName: (holder, key) => /name$/i.test(key) && ofText((text) => `${text}_x y`)(holder, key),
  repeated: replace((value) => (Array.isArray(value) && value.length > 0 ? [...value, value[0]] : undefined)),
  emptied: replace((value) => (value === null ? undefined : new value.constructor().valueOf())),
  nulled: (holder, key) => (holder[key] = null),
};

function pathsIn(value: any, path: (string | number)[] = []): (string | number)[][] {
  if (typeof value !== "object" || value === null) return [];
  const keys = Array.isArray(value) ? [...value.keys()] : Object.keys(value);
  return keys.flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])]);
}

/** Each way to put one slip into an object, short of what the request's path holds. */
export function* slipsOf(object: object) {
  const original = JSON.stringify(object);
  for (const path of pathsIn(object)) {
    if (/^(apiVersion|kind|metadata\.namespace)$/.test(path.join("."))) continue;
    for (const [name, slip] of Object.entries(slips)) {
      const slipped = clone(object);
      slip(
        path.slice(0, -1).reduce((holder: any, key) => holder[key], slipped),
        path.at(-1),
      );
      if (JSON.stringify(slipped) !== original) yield { name, path: path.join("."), slipped };
    }
  }
}
