/** Waits for a turn, and gives the function that ends it. Throws the signal's reason. */
export type TakeSlot = (signal: AbortSignal) => Promise<() => void>;

/** Lets `count` callers in at a time, first come, first served. */
export function createSlots(count: number): TakeSlot {
  const waiting = new Set<() => void>();
  let taken = 0;

  function take(): () => void {
    let isHeld = true;
    taken++;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      taken--;
      const [admitNext] = waiting;
      admitNext?.();
    };
  }

  return (signal) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (taken < count) return resolve(take());
      function leave(): void {
        waiting.delete(admit);
        reject(signal.reason);
      }
      function admit(): void {
        waiting.delete(admit);
        signal.removeEventListener("abort", leave);
        resolve(take());
      }
      signal.addEventListener("abort", leave);
      waiting.add(admit);
    });
}
