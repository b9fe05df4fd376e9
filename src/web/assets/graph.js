// What reads what, from left to right.
import { get } from "./client.js";
import { empty, fill, h, queryUrl, svg } from "./dom.js";
import { count } from "./format.js";
import { icon, rank, STATES } from "./states.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [200, 48, 272, 62];

// Tables by name, each after those that it reads. A table is as well as its worst query.
export async function loadGraph() {
  const [graph, overview] = await Promise.all([get("graph"), get("overview")]);
  const byName = new Map(overview.queries.map((query) => [query.name, query]));
  const nodes = new Map();

  for (const { name, queries, upstream, sources } of graph.nodes) {
    for (const source of sources.filter((each) => !nodes.has(each))) {
      nodes.set(source, { name: source, reads: [], readers: [] });
    }
    const [worst] = queries
      .map((each) => byName.get(each))
      .filter(Boolean)
      .sort((a, b) => rank(a.state) - rank(b.state));
    const reads = [...upstream, ...sources].map((each) => nodes.get(each)).filter(Boolean);
    const node = { name, worst, units: queries.length, reads, readers: [] };
    for (const other of reads) other.readers.push(node);
    nodes.delete(name);
    nodes.set(name, node);
  }
  return nodes;
}

function reach(starts, direction) {
  const found = new Set(starts);
  for (const node of found) for (const next of node[direction]) found.add(next);
  return found;
}

export const lineage = (starts) => reach(starts, "reads").union(reach(starts, "readers"));

// Each node goes right of all that it reads, and as near their height as there is room. The first
// column is ordered by a walk, which keeps related tables together.
function arrange(nodes) {
  const places = new Map();
  const placed = (others) =>
    others.filter((other) => places.has(other)).map((other) => places.get(other));
  for (const node of nodes) {
    places.set(node, {
      column: Math.max(-1, ...placed(node.reads).map((place) => place.column)) + 1,
    });
  }

  const seen = new Set();
  let top = 0;
  for (const start of nodes.filter((node) => places.get(node).column === 0)) {
    if (seen.has(start)) continue;
    const family = new Set([start]);
    for (const node of family) {
      seen.add(node);
      for (const other of [...node.reads, ...node.readers])
        if (places.has(other)) family.add(other);
    }
    const columns = Map.groupBy(family, (node) => places.get(node).column);
    let bottom = top;
    for (let column = 0; columns.has(column); column++) {
      const wish = (node) => Math.min(...placed(node.reads).map((place) => place.row));
      let row = top;
      for (const node of column
        ? columns.get(column).sort((a, b) => wish(a) - wish(b))
        : columns.get(0)) {
        row = (places.get(node).row = column ? Math.max(row, wish(node)) : row) + 1;
      }
      bottom = Math.max(bottom, row);
    }
    top = bottom + 0.3;
  }
  return places;
}

// An edge that skips columns runs in the gutter between two rows, not behind their nodes.
function edgePath(from, to) {
  const [x1, y1, x2, y2] = [
    from.column * ACROSS + WIDTH,
    from.row * DOWN + HEIGHT / 2,
    to.column * ACROSS,
    to.row * DOWN + HEIGHT / 2,
  ];
  const gap = ACROSS - WIDTH;
  const curve = (x, fromY, toY) =>
    `C${x + gap / 2} ${fromY} ${x + gap / 2} ${toY} ${x + gap} ${toY}`;
  const lane = y2 + (y1 < y2 ? -DOWN : DOWN) / 2;
  const course =
    x2 - x1 > gap
      ? `${curve(x1, y1, lane)}H${x2 - gap}${curve(x2 - gap, lane, y2)}`
      : curve(x1, y1, y2);
  return `M${x1} ${y1}${course}m-6 -4l6 4l-6 4`;
}

export function drawGraph(nodes, currentName) {
  const places = arrange(nodes);
  const extent = (key) => Math.max(...[...places.values()].map((place) => place[key]));
  const [width, height] = [extent("column") * ACROSS + WIDTH, (extent("row") + 1) * DOWN];
  const parts = [];

  function highlight(node) {
    const lit = node && lineage([node]);
    for (const [element, ...ends] of parts)
      element.classList.toggle("faded", Boolean(lit) && !ends.every((end) => lit.has(end)));
  }

  const edges = nodes.flatMap((node) =>
    node.reads
      .filter((other) => places.has(other))
      .map((other) => {
        const edge = svg("path", { d: edgePath(places.get(other), places.get(node)) });
        parts.push([edge, node, other]);
        return edge;
      }),
  );
  const boxes = nodes.map((node) => {
    const { column, row } = places.get(node),
      { worst } = node,
      state = STATES[worst?.state];
    const box = h(
      worst ? `a.node.${state.tone}` : "div.node.source",
      {
        href: worst && queryUrl(worst.name),
        "data-key": node.name,
        "aria-current": node.name === currentName && "true",
        title: node.reads.length
          ? `${node.name} reads ${node.reads.map((other) => other.name).join(", ")}`
          : node.name,
        style: {
          left: `${column * ACROSS}px`,
          top: `${row * DOWN}px`,
          width: `${WIDTH}px`,
          height: `${HEIGHT}px`,
        },
        onmouseenter: () => highlight(node),
        onfocus: () => highlight(node),
        onmouseleave: () => highlight(null),
        onblur: () => highlight(null),
      },
      worst && icon(state.tone),
      h(
        "span",
        h("b", node.name),
        h(
          "small",
          worst
            ? `${state.word} · ${node.units > 1 ? count(node.units, "value") : worst.strategy}`
            : "source",
        ),
      ),
    );
    parts.push([box, node]);
    return box;
  });
  return h(
    ".graph",
    { style: { width: `${width}px`, height: `${height}px` } },
    svg("svg", { width, height, "aria-hidden": "true" }, edges),
    boxes,
  );
}

export function graphView() {
  const canvas = h(".scroll");
  const search = h("input", {
    type: "search",
    placeholder: "Trace a table  /",
    "aria-label": "Trace a table",
    oninput: draw,
  });
  let nodes = [];

  function draw() {
    const text = search.value.trim().toLowerCase();
    const wanted = lineage(nodes.filter((node) => node.name.toLowerCase().includes(text)));
    fill(
      canvas,
      wanted.size
        ? drawGraph(nodes.filter((node) => wanted.has(node)))
        : empty("No table matches."),
    );
  }

  return {
    title: "Graph",
    show() {},
    async load() {
      nodes = [...(await loadGraph()).values()];
      draw();
    },
    element: h(
      "div",
      h(
        ".heading",
        h(
          "div",
          h("h1", "Dependencies"),
          h("p.dim", "Data flows from left to right. Point at a table to trace it."),
        ),
        search,
      ),
      h("section.card", canvas),
    ),
  };
}
