import { appendFileSync } from "node:fs";

/** A contestant gets the round's input and does the timed work. */
export type Contestants<Input> = Record<string, (input: Input) => unknown>;

/** Whether `--only` selects the cases with this name. */
export const wanted = (name: string) => new RegExp(process.env["BENCH_ONLY"] ?? "").test(name);

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Results land here so that the compiler cannot drop the work. */
export const sink: { value?: unknown } = {};

/** A slow contestant stops once it has used its budget and run three times, or has used four times its budget. */
function hasRunEnough(times: number[], budgetMs: number) {
  const spent = times.reduce((sum, time) => sum + time, 0);
  return spent >= (times.length >= 3 ? budgetMs : 4 * budgetMs);
}

/**
 * Times the contestants in turn, round after round, each round on a fresh input and in a rotated order.
 * `makeInput` is told who still takes part. Returns each one's median in milliseconds.
 */
export async function race<Input>(
  makeInput: (round: number, names: string[]) => Input | Promise<Input>,
  contestants: Contestants<Input>,
  { rounds = 15, warmups = 4, budgetMs = 4000 } = {},
) {
  const times = new Map(Object.keys(contestants).map((name): [string, number[]] => [name, []]));
  for (let round = 0; round < warmups + rounds; round++) {
    const names = [...times.keys()].filter((name) => !hasRunEnough(times.get(name)!, budgetMs));
    if (names.length === 0) break;
    const input = await makeInput(round, names);
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(turn + round) % names.length];
      // Nobody pays for moving the previous contestant's result out of the young generation.
      sink.value = undefined;
      globalThis.gc?.({ type: "minor" });
      globalThis.gc?.({ type: "minor" });
      const start = performance.now();
      const result = contestants[name](input);
      sink.value = result instanceof Promise ? await result : result;
      times.get(name)!.push(performance.now() - start);
    }
  }
  sink.value = undefined;
  // One who stopped early has the same share of its runs left out as warm-ups.
  const afterWarmups = (all: number[]) => all.slice(Math.floor((all.length * warmups) / (warmups + rounds)));
  return Object.fromEntries([...times].map(([name, all]) => [name, median(afterWarmups(all))]));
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

const figure = (value: number) => (value >= 100 || Number.isInteger(value) ? value.toFixed(0) : value.toPrecision(3));

/**
 * Prints one line: the first entry's figure, then each other's with its ratio to the first. It also hands the figures
 * to scripts/bench.ts, which stores them under the title and the first entry's name.
 */
export function report(title: string, figures: Record<string, number>, unit = "ms") {
  const [[ourName, ours], ...others] = Object.entries(figures);
  const ratio = (value: number) => (ours > 0 ? ` (${(value / ours).toFixed(2)}x)` : "");
  const rest = others.map(([name, value]) => `${name} ${figure(value)}${ratio(value)}`);
  console.log(`${title.padEnd(44)} ${[`${ourName} ${figure(ours)} ${unit}`, ...rest].join(" | ")}`);
  const file = process.env["BENCH_ROWS"];
  if (file) appendFileSync(file, `${JSON.stringify({ title, unit, figures })}\n`);
}
