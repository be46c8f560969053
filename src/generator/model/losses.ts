// An obstacle in one type costs every type that holds it its protobuf codec, and no other type anything.
import { groupBy } from "../../core/objects/values.js";
import type { Loss } from "./api.js";
import { kindsIn, referencesIn, resolver, typesIn } from "./queries.js";
import type { Declaration, Model } from "./types.js";

/** Gives a function that finds the declarations that hold any of some others, at any depth, and those themselves. */
function holdersIn({ modules }: Model): (held: Declaration[]) => Declaration[] {
  const resolve = resolver(modules);
  const parents = new Map<Declaration | undefined, Declaration[]>();
  for (const parent of modules.flatMap(({ declarations }) => declarations)) {
    for (const child of typesIn(parent).flatMap(referencesIn).map(resolve))
      parents.set(child, [...(parents.get(child) ?? []), parent]);
  }
  return (held) => {
    const found = new Set(held);
    for (const declaration of found) for (const parent of parents.get(declaration) ?? []) found.add(parent);
    return [...found];
  };
}

/** Takes the protobuf codec from each struct that the losses reach. Returns a warning for each obstacle. */
export function applyLosses(model: Model, losses: Loss[]): string[] {
  const holdersOf = holdersIn(model);
  const emitted = new Set(model.modules.flatMap(({ declarations }) => declarations));
  const relevant = losses.filter(({ declaration }) => emitted.has(declaration));
  return groupBy(relevant, ({ subject, reason }) => `${subject} ${reason}`).map(([obstacle, its]) => {
    const holders = holdersOf(its.map(({ declaration }) => declaration));
    for (const holder of holders) if (holder.form === "struct") holder.protobuf = false;
    const kinds = [...new Set(kindsIn(holders).map(({ name }) => name))].sort();
    return [
      obstacle,
      ...(its.some(({ isInexact }) => isInexact) ? ["Its type is not exact"] : []),
      kinds.length > 0 ? `No protobuf codec for ${kinds.join(", ")}` : "No kind uses it",
    ].join(". ");
  });
}
