// Limits the work of rules. The limits are the server's. Most steps are priced lower than there, so that we evaluate
// what it does. The exception is work that the server does not count, such as reading a long text many times.

const perRule = 1_000_000;
const perObject = 10_000_000;

/** One instance, because a loop that ignores errors meets it once for each item that is left. */
const overBudget = new Error("over budget");

/** An object, because an engine allocates a new number for each change of a module's variable. */
const budget = { spent: 0, limit: 0 };

/** Gives the next object a fresh budget. */
export function startObject(): void {
  budget.spent = 0;
}

/** Gives the next rule its share of what the object has left. */
export function startRule(): void {
  budget.limit = Math.min(budget.spent + perRule, perObject);
}

/** Whether the current rule has used up its budget, even if it went on to ignore the error. */
export const isOverBudget = (): boolean => budget.spent > budget.limit;

/** Throws once the budget is used up. */
export function charge(cost: number): void {
  budget.spent += cost;
  if (isOverBudget()) throw overBudget;
}

/** Checks that a value is a string, and charges for reading it. */
export function readText(text: unknown): string {
  if (typeof text !== "string") throw new Error("expected a string");
  charge(text.length / 10);
  return text;
}

/** Checks that a value is a list, and charges for reading it. */
export function readList<T>(items: T[]): T[] {
  if (!Array.isArray(items)) throw new Error("expected a list");
  charge(items.length);
  return items;
}
