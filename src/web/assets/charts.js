// Small charts of a query's runs, oldest first.
import { h, svg } from "./dom.js";
import { bytes, dollars, local, number, span, watermark } from "./format.js";

const [MOST_RUNS, FEWEST_SLOTS, HEIGHT] = [60, 20, 100];

const plot = (label, slots, shapes) =>
  svg(
    "svg",
    {
      viewBox: `0 0 ${slots} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": label,
    },
    shapes,
  );

const figure = (title, value, detail, picture) =>
  h(
    "figure.chart",
    h("figcaption", h("span.dim", title), h("b", value), h("small", detail)),
    picture,
  );

// A failure hangs from the top, so that it differs in more than colour.
function bars(title, runs, read, format) {
  const good = runs.filter((run) => !run.error && read(run) != null);
  if (!good.length) return null;
  const most = Math.max(...good.map(read));
  const slots = Math.max(runs.length, FEWEST_SLOTS);
  const shapes = runs.map((run, index) => {
    const height = run.error ? HEIGHT / 6 : Math.max((HEIGHT * read(run)) / (most || 1), 2);
    return svg(
      run.error ? "rect.failure" : "rect",
      {
        x: slots - runs.length + index + 0.12,
        width: 0.76,
        y: run.error ? 0 : HEIGHT - height,
        height,
      },
      svg("title", `${local(run.now)}: ${run.error ? "failed" : format(read(run) ?? 0)}`),
    );
  });
  return figure(
    title,
    format(read(good.at(-1))),
    `most ${format(most)}`,
    plot(`${title} of each run`, slots, shapes),
  );
}

// A watermark is a number or a time; only its rise matters here. Backfills and repairs lie below it.
function watermarks(runs) {
  const position = (run) =>
    Number(run.watermark) || Date.parse(run.watermark) || Date.parse(run.to);
  const marked = [];
  for (const run of runs.filter((each) => !each.error && each.watermark && position(each))) {
    marked.push(marked.length && position(marked.at(-1)) > position(run) ? marked.at(-1) : run);
  }
  if (!marked.length) return null;
  const [low, high] = [Math.min(...marked.map(position)), Math.max(...marked.map(position))];
  const y = (run) => HEIGHT - 4 - ((HEIGHT - 8) * (position(run) - low)) / (high - low || 1);
  const d = marked.map((run, index) => `${index ? "V" : "M0 "}${y(run)}H${index + 1}`).join("");
  return figure(
    "Watermark",
    watermark(marked.at(-1).watermark),
    `from ${watermark(marked[0].watermark)}`,
    plot("Watermark after each run", marked.length, svg("path", { d })),
  );
}

export function charts(allRuns) {
  const runs = allRuns.slice(-MOST_RUNS);
  return h(
    ".charts",
    watermarks(runs),
    bars("Rows", runs, (run) => run.rows, number),
    bars("Time", runs, (run) => run.seconds, span),
    bars("Cost", runs, (run) => run.dollars, dollars),
    bars("Read", runs, (run) => run.bytes, bytes),
  );
}
