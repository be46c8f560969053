/** How `mapConcurrently` may overlap its work. */
export interface Schedule<T> {
  /** The most items that are under way at a time. */
  concurrency: number;
  /** Whether `later` may start only when `earlier` has succeeded. */
  mustWait?(earlier: T, later: T): boolean;
  /** Starts with one item at a time, and takes on more as they succeed, so that an early failure stops all the rest. */
  startsSlowly?: boolean;
}

/** In a slow start, this many successes allow one more item at a time. */
const successesPerSlot = 4;

/**
 * Runs `work` on several items at a time, and gives the results in the items' order. After a failure, the items before
 * it are finished and no later item starts. When nothing runs any more, the earliest item's error is thrown.
 */
export async function mapConcurrently<T, Result>(
  items: readonly T[],
  { concurrency, mustWait, startsSlowly }: Schedule<T>,
  work: (item: T) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const underWay = new Map<number, Promise<void>>();
  let successes = 0;
  let failure: { index: number; error: unknown } | undefined;
  const limit = (): number =>
    Math.min(concurrency, startsSlowly ? 1 + Math.floor(successes / successesPerSlot) : Infinity);
  const hasFailedBefore = (index: number): boolean => failure !== undefined && failure.index < index;

  async function runAfter(awaited: Promise<void>[], index: number): Promise<void> {
    await Promise.all(awaited);
    try {
      if (hasFailedBefore(index)) return;
      results[index] = await work(items[index]!);
      successes++;
    } catch (error) {
      if (!hasFailedBefore(index)) failure = { index, error };
    } finally {
      underWay.delete(index);
    }
  }

  for (const [index, item] of items.entries()) {
    while (underWay.size >= limit()) await Promise.race(underWay.values());
    if (failure) break;
    const awaited = [...underWay].filter(([earlier]) => mustWait?.(items[earlier]!, item)).map(([, done]) => done);
    underWay.set(index, runAfter(awaited, index));
  }
  await Promise.all(underWay.values());
  if (failure) throw failure.error;
  return results;
}
