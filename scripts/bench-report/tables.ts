// A suite's rows as Markdown tables.
import { formatFigure, formatRatio, markdownTable } from "./format.js";
import type { Row } from "./results.js";

/** For the codecs, whose titles are "workload: operation". Each table has these operations as its columns. */
const codecTables: Record<string, string[]> = {
  Decoding: ["decode"],
  "Other ways to decode": ["decode by scheme", "decode, read all", "decode, selected", "memory", "memory, selected"],
  Encoding: ["encode decoded"],
  "Other ways to encode": ["encode by scheme", "encode literals"],
  "JSON and clone": ["fromJson", "toJson", "clone decoded", "clone literals"],
};

const firstOf = ({ figures }: Row): [string, number] => Object.entries(figures)[0]!;
const peersOf = ({ figures }: Row): string[] => Object.keys(figures).slice(1);
const unique = (values: string[]): string[] => [...new Set(values)];

function ownFigure(row: Row): string {
  const [name, value] = firstOf(row);
  return (name === "kubewire" ? "" : `${name}: `) + formatFigure(value, row.unit);
}

function ratioTo(row: Row | undefined, peer: string): string {
  const ratio = row ? row.figures[peer]! / firstOf(row)[1] : NaN;
  return Number.isFinite(ratio) ? formatRatio(ratio) : "";
}

function listOfCases(rows: Row[]): string {
  function describePeer(row: Row, peer: string): string {
    const ratio = ratioTo(row, peer);
    return `${peer}: ${formatFigure(row.figures[peer]!, row.unit)}${ratio && ` (${ratio})`}`;
  }
  const describePeers = (row: Row): string[] => peersOf(row).map((peer) => describePeer(row, peer));
  const lines = rows.map((row) => [row.title, ownFigure(row), describePeers(row).join("; ")]);
  return markdownTable(["Case", "kubewire", "Compared with (ratio)"], lines);
}

const workloadOf = ({ title }: Row): string => title.split(": ")[0]!;
const operationOf = ({ title }: Row): string => title.split(": ")[1] ?? "";

/** A table of one operation has a column for each peer. A table of several compares each operation with its one peer. */
function codecTable(heading: string, operations: string[], all: Row[]): string {
  const rows = all.filter((row) => operations.includes(operationOf(row)));
  const isSingle = operations.length === 1;
  const columns = operations.flatMap((operation) =>
    unique(rows.filter((row) => operationOf(row) === operation).flatMap(peersOf)).map((peer) => ({ operation, peer })),
  );
  const lines = unique(rows.map(workloadOf)).map((workload) => {
    const own = rows.filter((row) => workloadOf(row) === workload);
    const rowOf = (operation: string): Row | undefined => own.find((row) => operationOf(row) === operation);
    const ratios = columns.map(({ operation, peer }) => ratioTo(rowOf(operation), peer));
    return [workload, ...(isSingle ? [ownFigure(own[0]!)] : []), ...ratios];
  });
  const labels = columns.map(({ operation, peer }) => (isSingle ? peer : operation));
  return markdownTable([heading, ...(isSingle ? ["kubewire"] : []), ...labels], lines);
}

export function tablesOf(suite: string, rows: Row[]): string {
  const layouts = suite === "codecs" ? Object.entries(codecTables) : [];
  const placed = layouts.flatMap(([, operations]) => operations);
  const tables = layouts.map(([heading, operations]) => codecTable(heading, operations, rows));
  const others = listOfCases(rows.filter((row) => !placed.includes(operationOf(row))));
  return [...tables, others].filter(Boolean).join("\n\n");
}
