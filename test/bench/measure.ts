/** A contestant gets the round's input and does the timed work. */
export type Contestants<Input> = Record<string, (input: Input) => unknown>;

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Results land here so that the compiler cannot drop the work. */
export const sink: { value?: unknown } = {};

/**
 * Times the contestants in turn, round after round, each round on a fresh input and in a rotated order.
 * Returns each one's median in milliseconds.
 */
export async function race<Input>(
  makeInput: (round: number) => Input | Promise<Input>,
  contestants: Contestants<Input>,
  { rounds = 15, warmups = 4 } = {},
) {
  const names = Object.keys(contestants);
  const times = names.map((): number[] => []);
  for (let round = 0; round < warmups + rounds; round++) {
    const input = await makeInput(round);
    for (let turn = 0; turn < names.length; turn++) {
      const index = (turn + round) % names.length;
      // Nobody pays for moving the previous contestant's result out of the young generation.
      sink.value = undefined;
      globalThis.gc?.({ type: "minor" });
      globalThis.gc?.({ type: "minor" });
      const start = performance.now();
      const result = contestants[names[index]](input);
      sink.value = result instanceof Promise ? await result : result;
      if (round >= warmups) times[index].push(performance.now() - start);
    }
  }
  sink.value = undefined;
  return Object.fromEntries(names.map((name, index) => [name, median(times[index])]));
}

/** The megabytes of heap and buffers that the result of `make` keeps alive. */
export async function memoryKept(make: () => unknown) {
  const used = async () => {
    for (let pass = 0; pass < 3; pass++) {
      await new Promise((resolve) => setTimeout(resolve, 10));
      globalThis.gc!();
    }
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  sink.value = undefined;
  const before = await used();
  sink.value = await make();
  const after = await used();
  sink.value = undefined;
  return (after - before) / 1e6;
}

const figure = (value: number) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

/** Prints one line: the first entry's figure, then each other's with its ratio to the first. */
export function report(title: string, figures: Record<string, number>, unit = "ms") {
  const [[ourName, ours], ...others] = Object.entries(figures);
  const rest = others.map(([name, value]) => `${name} ${figure(value)} (${(value / ours).toFixed(2)}x)`);
  console.log(`${title.padEnd(44)} ${[`${ourName} ${figure(ours)} ${unit}`, ...rest].join(" | ")}`);
}
