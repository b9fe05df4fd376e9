// One query: its periods, runs, lateness, SQL and lineage.
import { backfillDialog, pauseBackfill, runDialog } from "./actions.js";
import { calendar, layoutFor } from "./calendar.js";
import { charts } from "./charts.js";
import { get } from "./client.js";
import { card, empty, errorText, facts, fill, h, prose } from "./dom.js";
import { bytes, cadence, count, dollars, local, moment, number, span } from "./format.js";
import { drawGraph, lineage, loadGraph } from "./graph.js";
import {
  badge,
  diagnose,
  icon,
  isTrouble,
  legend,
  PERIODS,
  progress,
  STATES,
  swatch,
} from "./states.js";

const [FIRST_RUNS, MOST_RELATIVES] = [8, 30];

const SQL_TOKENS = new RegExp(
  [
    /(--.*|\/\*[^]*?\*\/)/,
    /('(?:[^']|'')*'|\b\d+(?:\.\d+)?\b)/,
    /("[^"]*"|`[^`]*`)/,
    /\b(select|from|where|group|order|by|having|limit|join|left|right|full|inner|cross|on|using|as|and|or|not|in|is|null|case|when|then|else|end|with|union|all|distinct|over|partition|between|cast|insert|into|update|set|delete|merge|values)\b/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "i",
);

// split gives the text between tokens, and then one item for each of the four groups.
const highlight = (sql) =>
  sql.split(SQL_TOKENS).map((text, index) => {
    const kind = [null, "comment", "literal", null, "keyword"][index % 5];
    return text && kind ? h(`span.${kind}`, text) : text;
  });

function backfillBanner(query) {
  const { backfill } = query;
  const range = `${backfill.stale ? "the stale periods " : ""}${backfill.from ? `from ${local(backfill.from)}` : ""}${backfill.to ? ` to ${local(backfill.to)}` : ""}`;
  return h(
    "article.trouble.idle",
    h(
      "header",
      icon("idle"),
      h("b", `Backfill ${backfill.state}`),
      h("span.dim", range),
      backfill.state === "paused"
        ? h(
            "button.small",
            { "data-key": "backfill", onclick: () => backfillDialog(query, backfill) },
            "Resume",
          )
        : h(
            "button.small",
            { "data-key": "backfill", onclick: () => pauseBackfill(query.name) },
            "Pause",
          ),
    ),
    backfill.error && errorText(backfill.error),
  );
}

const runItem = (run) =>
  h(
    "details.run",
    h(
      "summary",
      { "data-key": run.started_at },
      icon(run.error ? "bad" : "good"),
      h("span", local(run.now)),
      h("span.what", run.error ? `failed: ${run.error.message}` : run.reason),
      h("span.figure", run.error ? "" : count(run.rows, "row")),
      h("span.figure", span(run.seconds)),
    ),
    facts([
      ["Command", run.command],
      ["Try", run.try],
      ["Periods", number(run.periods)],
      run.from && ["From", local(run.from)],
      run.to && ["To", local(run.to)],
      run.watermark && ["Watermark", run.watermark],
      run.bytes != null && ["Read", bytes(run.bytes)],
      run.dollars != null && ["Cost", dollars(run.dollars)],
    ]),
    run.error ? errorText(run.error) : h("p.dim", run.reason),
  );

function lateness(sources) {
  const longest = Math.max(...sources.map((source) => source.max_seconds), 1);
  const bar = (label, seconds) =>
    h(
      ".measure",
      h("span.dim", label),
      h("i", { style: { width: `${(100 * seconds) / longest}%` } }),
      h("b", span(seconds)),
    );
  return sources.length
    ? sources.map((source) =>
        h(
          ".stack.tight",
          h(
            "p",
            h("b", source.name),
            h(
              "small",
              source.late_changes
                ? `${count(source.late_changes, "late change")}, ${count(source.late_rows, "row")}; found this long after the period's end:`
                : "No late data has been found.",
            ),
          ),
          source.late_changes > 0 && [
            bar("median", source.median_seconds),
            bar("95%", source.p95_seconds),
            bar("longest", source.max_seconds),
          ],
        ),
      )
    : empty("It reads no watched source period by period.");
}

export function queryView(name) {
  const [heading, buttons, remarks, summary, paging, grid, chosen, runs, late, sql, relatives] = [
    "div",
    ".buttons",
    ".troubles",
    "section.card",
    ".buttons",
    ".scroll",
    ".chosen",
    "div",
    ".stack",
    "div",
    ".scroll",
  ].map((selector) => h(selector));
  const pages = [];
  let query,
    history,
    revision,
    selected,
    earliest,
    runsShown = FIRST_RUNS;

  function showSelection(period) {
    selected = period;
    fill(
      chosen,
      period
        ? [
            h(
              "p",
              swatch(period.state),
              h("b", period.label ?? "Window"),
              `${period.state}: ${PERIODS[period.state].toLowerCase()}.`,
            ),
            query.can_backfill &&
              period.from &&
              h(
                "button.small",
                { onclick: () => backfillDialog(query, { from: selected.from, to: selected.to }) },
                "Redo this period",
              ),
          ]
        : h("p.dim", "Choose a period for its details."),
    );
  }

  async function loadPeriods() {
    const layout = layoutFor(query);
    const before = pages.length ? { before: pages.at(-1) } : {};
    const { periods, has_earlier } = await get("periods", { name, limit: layout.limit, ...before });
    const turn = (label, isPossible, change) =>
      h(
        "button.small",
        {
          disabled: !isPossible,
          "data-key": label,
          onclick: () => {
            change();
            loadPeriods();
          },
        },
        label,
      );
    earliest = periods[0]?.from;
    fill(
      paging,
      (has_earlier || pages.length > 0) && [
        turn("Earlier", has_earlier && earliest, () => pages.push(earliest)),
        turn("Later", pages.length, () => pages.pop()),
      ],
    );
    fill(
      grid,
      periods.length
        ? [calendar(periods, layout, showSelection), legend(query.counts)]
        : empty("No period is built or due yet."),
    );
    showSelection(periods.find((period) => period.from && period.from === selected?.from));
  }

  function showRuns() {
    const showAll = () => {
      runsShown = Infinity;
      showRuns();
    };
    fill(
      runs,
      history.runs.length
        ? [
            charts(history.runs),
            history.runs.toReversed().slice(0, runsShown).map(runItem),
            history.runs.length > runsShown &&
              h(
                "button.small.more",
                { onclick: showAll },
                `Show the newest ${history.runs.length}`,
              ),
          ]
        : empty("It has not run yet."),
    );
  }

  // It may have to wait for the database, so the rest of the page does not wait for it.
  async function loadHistory() {
    const wanted = (revision = query.revision);
    const answer = await get("history", { name }).catch((error) => ({ error }));
    if (wanted !== revision) return;
    if (answer.error) {
      revision = null;
      if (!history)
        for (const part of [runs, late, sql])
          fill(part, part === runs ? errorText(answer.error) : empty("Not available just now."));
      return;
    }
    history = answer;
    showRuns();
    fill(late, lateness(history.sources));
    fill(
      sql,
      history.sql
        ? h("pre", { tabindex: 0 }, highlight(history.sql))
        : errorText(history.sql_error),
    );
  }

  async function loadRelatives() {
    const nodes = await loadGraph(),
      own = nodes.get(query.table);
    if (!own) return;
    const all = lineage([own]);
    const near =
      all.size <= MOST_RELATIVES
        ? all
        : new Set([own, ...own.reads, ...own.readers].slice(0, MOST_RELATIVES));
    fill(
      relatives,
      drawGraph(
        [...nodes.values()].filter((node) => near.has(node)),
        query.table,
      ),
    );
  }

  function show(activity) {
    const work = activity.working.find((each) => each.name === name);
    fill(
      heading,
      h("h1", name, badge(query.state)),
      h(
        "p.dim",
        `${query.strategy} · ${cadence(query.every)} · ${query.timezone} · `,
        h("code", query.file),
      ),
    );
    fill(
      buttons,
      query.can_backfill &&
        h(
          "button",
          {
            "data-key": "open backfill",
            onclick: () => backfillDialog(query, { stale: query.state === "stale" }),
          },
          "Backfill…",
        ),
      h("button.primary", { "data-key": "open run", onclick: () => runDialog(name) }, "Run…"),
    );
    fill(
      remarks,
      isTrouble(query.state) &&
        h(`article.trouble.${STATES[query.state].tone}`, errorText(diagnose(query))),
      (query.error || !isTrouble(query.state)) &&
        query.notes.map((note) => h("p.note", prose(note))),
      query.backfill && backfillBanner(query),
    );
    fill(
      summary,
      facts([
        [query.watermark ? "Watermark" : "Newest period", query.newest ?? "–"],
        ["Last run", moment(query.last_run)],
        work
          ? ["Now", progress(work)]
          : [
              "Next run",
              moment(query.next_run),
              query.next_run && h("small", local(query.next_run)),
            ],
        ["Connection", query.connection],
      ]),
    );
  }

  summary.classList.add("summary");
  for (const part of [runs, late, sql]) fill(part, empty("Reading…"));
  return {
    title: name,
    show,
    async load() {
      query = await get("query", { name });
      if (query.revision !== revision) loadHistory();
      await Promise.all([loadPeriods(), loadRelatives()]);
    },
    element: h(
      "div",
      h(".heading", heading, buttons),
      remarks,
      summary,
      h(
        ".columns.level",
        h("section.card", h(".pair", h("h2", "Periods"), paging), grid, chosen),
        card("How late its data arrives", late),
      ),
      card("Runs", runs),
      card("SQL for the newest period", sql),
      card("Lineage", relatives),
    ),
  };
}
