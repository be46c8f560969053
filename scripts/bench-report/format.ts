/** Three significant digits, or all those of a whole number. */
export function formatFigure(value: number, unit: string): string {
  if (unit === "ms" && value >= 10_000) return formatFigure(value / 1000, "s");
  const digits =
    value >= 100 || Number.isInteger(value) ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3);
  return unit === "" || unit === "%" ? digits + unit : `${digits} ${unit}`;
}

export const formatRatio = (ratio: number): string => ratio.toFixed(ratio >= 10 ? 0 : ratio >= 2 ? 1 : 2);

export function markdownTable(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length === 0 ? "" : [line(headings), `${"|---".repeat(headings.length)}|`, ...rows.map(line)].join("\n");
}
