// The headlines as pairs of bars. An image cannot know the colour of the page behind it, so the colours are middle tones
// that can be read on both white and black.
import { formatFigure } from "./format.js";
import type { Headline } from "./headlines.js";

const [blue, grey] = ["#2b7de9", "#747d88"];
const [panelWidth, panelHeight, columns] = [380, 78, 2];
const [nameWidth, longestBar, barHeight] = [90, 200, 14];

const text = (x: number, y: number, content: string, attributes = ""): string =>
  `<text x="${x}" y="${y}"${attributes}>${content.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;

/** Each pair has its own scale, since the units differ. */
function panel({ label, unit, ours, peer, theirs }: Headline, index: number): string {
  function bar(y: number, name: string, value: number, colour: string): string {
    const width = Math.max(1, Math.round((longestBar * value) / Math.max(ours, theirs)));
    const rectangle = `<rect x="${nameWidth}" y="${y - 12}" width="${width}" height="${barHeight}" rx="2"/>`;
    const figure = text(nameWidth + width + 6, y, formatFigure(value, unit));
    return `<g fill="${colour}">${text(0, y, name)}${rectangle}${figure}</g>`;
  }
  const [x, y] = [(index % columns) * panelWidth + 4, Math.floor(index / columns) * panelHeight];
  const heading = text(0, 18, label, ' font-size="15" font-weight="bold"');
  const bars = [bar(39, "kubewire", ours, blue), bar(59, peer, theirs, grey)];
  return [`<g transform="translate(${x} ${y})">`, heading, ...bars, "</g>"].join("\n");
}

export function drawChart(headlines: Headline[]): string {
  const [width, height] = [columns * panelWidth, Math.ceil(headlines.length / columns) * panelHeight + 20];
  const size = `width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`;
  const font = 'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="14"';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font} fill="${grey}" role="img">`,
    "<title>Time and memory of kubewire and its peers</title>",
    ...headlines.map(panel),
    text(4, height - 6, "Shorter is better.", ' font-size="13"'),
    "</svg>\n",
  ].join("\n");
}
