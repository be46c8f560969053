// Writes the results into the performance page, between `<!-- bench: NAME -->` and `<!-- end -->`.
import { readFileSync, writeFileSync } from "node:fs";
import { drawChart } from "./chart.js";
import { findHeadlines, headlineTable } from "./headlines.js";
import type { Results } from "./results.js";
import { tablesOf } from "./tables.js";

const [pageFile, chartFile] = ["docs/performance.md", "docs/performance.svg"];
const region = /<!-- bench: (\S+) -->\n.*?<!-- end -->/gs;
const regionOf = (name: string, content: string): string => `<!-- bench: ${name} -->\n${content}\n<!-- end -->`;

function describeMachines(results: Results): string {
  const machines = new Set(Object.values(results).flatMap((rows) => rows.map(({ machine }) => machine)));
  return machines.size === 0 ? "" : `The figures are from ${[...machines].join(", and from ")}.`;
}

/** A suite that has no place on the page gets a section at its end. */
export function fillPage(page: string, results: Results): string {
  const unplaced = Object.keys(results).filter((suite) => !page.includes(`<!-- bench: ${suite} -->`));
  const sections = unplaced.map((suite) => `\n## ${suite}\n\n${regionOf(suite, "")}\n`);
  function contentOf(name: string): string {
    if (name === "headlines") return headlineTable(findHeadlines(results).headlines);
    return name === "machines" ? describeMachines(results) : tablesOf(name, results[name] ?? []);
  }
  return [page, ...sections]
    .join("")
    .replace(region, (_, name: string) => regionOf(name, contentOf(name) || "Not measured yet."));
}

export function writePageAndChart(results: Results): void {
  const { headlines, missing } = findHeadlines(results);
  writeFileSync(pageFile, fillPage(readFileSync(pageFile, "utf8"), results));
  if (headlines.length > 0) writeFileSync(chartFile, drawChart(headlines));
  for (const label of missing) console.error(`No result yet for the headline "${label}"`);
}
