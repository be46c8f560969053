// A library would round the integers past 2^53, so this applies the three operations that webhooks send.
import { exactJson, KubewireError, parseJson, setOwn, toExact, type Fields } from "kubewire/runtime";
import { keyOfPointerStep, own } from "../core/objects/values.js";

interface Operation {
  op: string;
  path: string;
  value?: unknown;
}

function applyOperation(root: unknown, { op, path, value }: Operation): void {
  const keys = path.split("/").slice(1).map(keyOfPointerStep);
  const last = keys.pop();
  const parent = keys.reduce<unknown>((holder, key) => holder && own(holder, key), root);
  if (!["add", "remove", "replace"].includes(op) || last === undefined || typeof parent !== "object" || !parent) {
    throw new KubewireError(`cannot apply the webhook's patch: ${op} ${path}`);
  }
  if (Array.isArray(parent)) {
    parent.splice(
      last === "-" ? parent.length : Number(last),
      op === "add" ? 0 : 1,
      ...(op === "remove" ? [] : [value]),
    );
  } else if (op === "remove") {
    delete (parent as Fields)[last];
  } else {
    setOwn(parent as Fields, last, value);
  }
}

/** The object after a JSON Patch, which is given as text. */
export function applyJsonPatch(object: object, patch: string): object {
  const result = toExact(object);
  const { operations } = toExact(parseJson(`{"operations":${patch}}`)) as { operations: Operation[] };
  for (const operation of operations) applyOperation(result, operation);
  return parseJson(exactJson(result)) as object;
}
