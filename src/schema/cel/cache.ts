/** Remembers a function's results, because a CRD repeats its rules in many fields and in each version. */
export function cachedByText<T>(compute: (text: string) => T): (text: string) => T {
  const results = new Map<string, T>();
  return (text) => {
    // A long-running program may meet any number of CRDs.
    if (results.size >= 2000) results.clear();
    return results.get(text) ?? results.set(text, compute(text)).get(text)!;
  };
}
