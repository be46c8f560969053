// The few figures that open the performance page and make up the chart. In each of them, less is better.
import { formatFigure, markdownTable } from "./format.js";
import type { Results } from "./results.js";

const choices: [label: string, suite: string, title: string, ours: string, peer: string][] = [
  ["List 1,000 pods", "client", "list 1,000 pods", "kubewire", "client-node"],
  ["Import, connect and get one object", "client", "import, connect and get one object", "kubewire", "client-node"],
  ["Cache 10,000 pods: time", "cold", "10,000 pods, cold: time", "whole", "Go"],
  ["Cache 10,000 pods: memory", "cold", "10,000 pods, cold: memory", "whole", "Go"],
  ["Decode 1,000 pods", "codecs", "1,000 Pods: decode", "kubewire", "JSON.parse"],
  ["Restart an operator with 10,000 objects", "operator", "restart with 10,000 objects: time", "kubewire", "Go"],
];

export interface Headline {
  label: string;
  unit: string;
  ours: number;
  peer: string;
  theirs: number;
}

/** The headlines that have been measured, and the labels of the others. */
export function findHeadlines(results: Results): { headlines: Headline[]; missing: string[] } {
  const headlines: Headline[] = [];
  const missing: string[] = [];
  for (const [label, suite, title, ours, peer] of choices) {
    const row = results[suite]?.find((each) => each.title === title && ours in each.figures && peer in each.figures);
    if (row) headlines.push({ label, unit: row.unit, ours: row.figures[ours]!, peer, theirs: row.figures[peer]! });
    else missing.push(label);
  }
  return { headlines, missing };
}

export const headlineTable = (headlines: Headline[]): string =>
  markdownTable(
    ["Job", "kubewire", "Compared with"],
    headlines.map(({ label, unit, ours, peer, theirs }) => [
      label,
      formatFigure(ours, unit),
      `${peer}: ${formatFigure(theirs, unit)}`,
    ]),
  );
