import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { drawChart } from "../../scripts/bench-report/chart.js";
import { findHeadlines } from "../../scripts/bench-report/headlines.js";
import { fillPage } from "../../scripts/bench-report/page.js";
import { readResults, storeRows } from "../../scripts/bench-report/results.js";
import { race } from "./measure.js";

const row = (title: string, figures: Record<string, number>, unit = "ms") => ({ title, unit, figures, machine: "M" });
const emptyRegion = (name: string) => `<!-- bench: ${name} -->\n<!-- end -->`;

test("a run replaces only the stored rows that it has measured", () => {
  const folder = mkdtempSync(join(tmpdir(), "kubewire-results-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [whole, selected, newer] = [row("a", { whole: 1 }), row("a", { selected: 2 }), row("a", { whole: 3 })];
  storeRows(folder, "one", [whole, selected], "all");
  storeRows(folder, "two", [whole], "all");
  storeRows(folder, "one", [newer], "some");
  storeRows(folder, "two", [], "all");
  expect(readResults(folder)).toEqual({ one: [newer, selected], two: [whole] });
  storeRows(folder, "one", [selected], "all");
  expect(readResults(folder).one).toEqual([selected]);
});

test("the page gets its tables, and keeps its prose", () => {
  const results = {
    codecs: [row("Pod: decode", { kubewire: 2, "JSON.parse": 5, other: 1 }, "µs")],
    operator: [row("time", { kubewire: 1500, Go: 12_000 }), row("writes", { kubewire: 0, Go: 0 }, "")],
  };
  const page = fillPage(`Before\n${emptyRegion("codecs")}\nBetween\n${emptyRegion("client")}\n`, results);
  expect(page).toContain(
    "| Decoding | kubewire | JSON.parse | other |\n|---|---|---|---|\n| Pod | 2 µs | 2.5 | 0.50 |",
  );
  expect(page).toContain("\nBetween\n<!-- bench: client -->\nNot measured yet.\n");
  expect(page).toContain("| time | 1,500 ms | Go: 12 s (8.0) |\n| writes | 0 | Go: 0 |");
  expect(fillPage(page, results)).toBe(page);
});

test("the chart draws each pair of bars to scale", () => {
  const { headlines } = findHeadlines({ client: [row("list 1,000 pods", { kubewire: 50, "client-node": 200 })] });
  const [ours, theirs] = [...drawChart(headlines).matchAll(/<rect [^>]*width="(\d+)"/g)].map(([, width]) => +width);
  expect(theirs / ours).toBe(4);
});

test("a race gives slow contestants fewer rounds", async () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const [quick, slow, slowest] = [1, 60, 400].map((ms) => vi.fn(() => (now += ms)));
  const times = await race(() => {}, { quick, slow, slowest }, { rounds: 9, warmups: 1, budgetMs: 100 });
  expect(times).toEqual({ quick: 1, slow: 60, slowest: 400 });
  expect(quick).toHaveBeenCalledTimes(10);
  expect(slow).toHaveBeenCalledTimes(3);
  expect(slowest).toHaveBeenCalledTimes(1);
});
