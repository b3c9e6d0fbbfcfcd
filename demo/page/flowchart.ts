import { html, type Markup } from "../../src/report/html/markup.ts";

const NODE = /^(\w+)\["([^"]*)"\]:::(\w+)$/;
const EDGE = /^(\w+) --> (\w+)$/;
const BOX = { height: 44, gapX: 22, gapY: 12, letter: 7.2, padding: 18 };

interface Box {
  id: string;
  lines: string[];
  style: string;
  column: number;
}

/**
 * Draws the Mermaid that a status comment uses for its stages, and gives undefined for any other. Mermaid itself needs
 * a browser to lay a diagram out, and this page runs no script.
 */
export function flowchart(source: string): Markup | undefined {
  const [kind, ...lines] = source.trim().split(/\s*\n\s*/);
  const known = (line: string): boolean => NODE.test(line) || EDGE.test(line) || line.startsWith("classDef ");
  if (kind !== "flowchart LR" || !lines.every(known)) return undefined;
  const boxes = lines.flatMap((line): Box[] => {
    const [, id, label = "", style = ""] = NODE.exec(line) ?? [];
    return id ? [{ id, lines: label.split(": "), style, column: 0 }] : [];
  });
  const edges = lines.flatMap((line): [Box, Box][] => {
    const [from, to] = (EDGE.exec(line)?.slice(1) ?? []).map((id) => boxes.find((box) => box.id === id));
    return from && to ? [[from, to]] : [];
  });
  // No path is longer than the number of boxes.
  for (const _ of boxes) for (const [from, to] of edges) to.column = Math.max(to.column, from.column + 1);
  return boxes.length > 0 ? draw(boxes, edges) : undefined;
}

function draw(boxes: Box[], edges: [Box, Box][]): Markup {
  const columns = [...new Set(boxes.map(({ column }) => column))].sort((a, b) => a - b);
  const inColumn = (column: number): Box[] => boxes.filter((box) => box.column === column);
  const widthOf = (column: number): number =>
    BOX.padding +
    Math.ceil(BOX.letter * Math.max(...inColumn(column).flatMap((box) => box.lines.map((line) => line.length))));
  const left = (column: number): number =>
    columns.filter((other) => other < column).reduce((sum, other) => sum + widthOf(other) + BOX.gapX, 2);
  const step = BOX.height + BOX.gapY;
  const height = step * Math.max(...columns.map((column) => inColumn(column).length));
  const middle = (box: Box): number =>
    height / 2 + step * (inColumn(box.column).indexOf(box) - (inColumn(box.column).length - 1) / 2);
  const arrows = edges.map(([from, to]) => {
    const [start, end, y] = [left(from.column) + widthOf(from.column), left(to.column) - 1, middle(to)];
    return html`<path d="M${start} ${middle(from)}C${start + 12} ${middle(from)} ${end - 16} ${y} ${end - 4} ${y}h4m-4 -3l4 3l-4 3"/>`;
  });
  const shapes = boxes.map((box) => {
    const [x, y, width] = [left(box.column), middle(box), widthOf(box.column)];
    const texts = box.lines.map((line, row) => html`<text x="${x + width / 2}" y="${y - 3 + row * 16}">${line}</text>`);
    return html`<g class="${box.style}"><rect x="${x}" y="${y - BOX.height / 2}" width="${width}" height="${BOX.height}" rx="6"/>${texts}</g>`;
  });
  const width = left(Number.POSITIVE_INFINITY) - BOX.gapX + 2;
  const label = boxes.map((box) => box.lines.join(": ")).join(", ");
  return html`<figure class="flowchart" tabindex="0"><svg role="img" aria-label="${label}" width="${width}" viewBox="0 0 ${width} ${height}">${arrows}${shapes}</svg></figure>`;
}
