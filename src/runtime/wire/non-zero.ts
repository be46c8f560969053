// Some values are not zero to Go, although their JSON is that of a zero: empty bytes and empty wrapped collections,
// which are not nil, and a Quantity that was parsed from "0". `omitzero` shows a struct that holds one.

/** Changes whenever a value is read that may be one of those. */
export let nonZeroCount: number = 0;

export function noteNonZero(): void {
  nonZeroCount++;
}
