import fc from "fast-check";
import { clone } from "kubewire";

const oddValues = [
  null,
  "",
  "x",
  "Not A Name!",
  "x".repeat(300),
  "10s",
  0,
  -1,
  1,
  1.5,
  70_000,
  2 ** 31,
  true,
  [],
  [null],
  ["x"],
  [{}],
  {},
  { x: "y" },
];

interface Spot {
  holder: any;
  key: string | number;
  schema: any;
}

/** Every place that holds a value, and each that the schema knows beside them. */
function spotsIn(holder: any, schema: any): Spot[] {
  if (typeof holder !== "object" || holder === null) return [];
  const keys = Array.isArray(holder) ? [...holder.keys()] : Object.keys(holder);
  return keys.flatMap((key) => {
    const child = schema?.items ?? schema?.properties?.[key] ?? schema?.additionalProperties;
    return [{ holder, key, schema: child }, ...spotsIn(holder[key], child)];
  });
}

function mutateOnce(object: any, schema: any, [where, how, which]: number[]) {
  // The request's path depends on these.
  const isFixed = ({ holder, key }: Spot) =>
    (holder === object && /^(apiVersion|kind|metadata)$/.test(`${key}`)) ||
    (holder === object.metadata && key === "namespace");
  const spots = spotsIn(object, schema).filter((spot) => !isFixed(spot));
  if (spots.length === 0) return;
  const { holder, key, schema: own } = spots[where % spots.length];
  const value = holder[key];
  const pick = (choices: any[]) => clone(choices[which % choices.length]);
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  if (how % 5 === 0) return void (Array.isArray(holder) ? holder.splice(key as number, 1) : delete holder[key]);
  if (how % 5 === 1) holder[key] = pick(oddValues);
  else if (Array.isArray(value)) value.push(pick(value.length > 0 ? value : oddValues));
  else if (isObject) {
    const names = [...Object.keys(own?.properties ?? {}), "surprise"];
    value[names[(how >> 3) % names.length]] = pick(oddValues);
  } else if (typeof value === "number")
    holder[key] = pick([
      value + 1,
      -value || 1,
      value * 1000,
      ...[own?.minimum - 1, own?.maximum + 1].filter(Number.isFinite),
    ]);
  else
    holder[key] = pick([
      `${value}`.toUpperCase(),
      `${value}-`,
      `${value}`.replace(/^./u, ""),
      `${value}`.repeat(2),
      ...(own?.enum ?? []),
    ]);
}

/** Copies of an object with one to three seeded changes each. */
export function mutationsOf(object: object, schema: object, seed: number, count: number): any[] {
  const dice = fc.noBias(fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat()), { minLength: 1, maxLength: 3 }));
  return fc.sample(dice, { seed, numRuns: count }).map((changes) => {
    const copy = clone(object);
    for (const change of changes) mutateOnce(copy, schema, change);
    return copy;
  });
}
