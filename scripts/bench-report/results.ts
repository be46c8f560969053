// The benchmark's stored results: one JSON file for each suite.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/** One case, as `report` in test/bench/measure.ts gives it. */
export interface Row {
  title: string;
  unit: string;
  /** By contestant. The first is the one that the others are compared with. */
  figures: Record<string, number>;
  /** The Node release and the processor. */
  machine: string;
}

/** By suite. */
export type Results = Record<string, Row[]>;

export function readResults(folder: string): Results {
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".json")) : [];
  const read = (file: string): Row[] => JSON.parse(readFileSync(join(folder, file), "utf8")) as Row[];
  return Object.fromEntries(files.sort().map((file) => [basename(file, ".json"), read(file)]));
}

const keyOf = ({ title, figures }: Row): string => `${title}\n${Object.keys(figures)[0]}`;

/** A run of some cases replaces only their rows. A run of all also removes the rows of cases that no longer exist. */
export function storeRows(folder: string, suite: string, rows: Row[], cases: "all" | "some"): void {
  // A suite that was skipped keeps its last results.
  if (rows.length === 0) return;
  const kept = cases === "some" ? (readResults(folder)[suite] ?? []) : [];
  const merged = new Map([...kept, ...rows].map((row) => [keyOf(row), row]));
  const lines = [...merged.values()].map((row) => `  ${JSON.stringify(row, withoutFalsePrecision)}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${suite}.json`), `[\n${lines.join(",\n")}\n]\n`);
}

const withoutFalsePrecision = (_key: string, value: unknown): unknown =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
