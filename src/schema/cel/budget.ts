// The limits are the server's. A step costs no more here than there, so what the server evaluates, we do.

const perRule = 1_000_000;
const perObject = 10_000_000;

/** One instance, because a loop that ignores errors meets it once for each item that is left. */
export const overBudget: Error = new Error("over budget");

let spent = 0;
let limit = 0;

export function startObject(): void {
  spent = 0;
}

export function startRule(): void {
  limit = Math.min(spent + perRule, perObject);
}

export const isOverBudget = (): boolean => spent > limit;

export function charge(cost: number): void {
  if ((spent += cost) > limit) throw overBudget;
}

/** The value, which must be a string, once reading it is paid for. */
export function scanned(text: unknown): string {
  if (typeof text !== "string") throw new Error("expected a string");
  charge(text.length / 10);
  return text;
}
