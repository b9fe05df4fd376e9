// Is everything fresh and right? Trouble comes first.
import { backfillDialog, refreshLedger, runDialog } from "./actions.js";
import { get } from "./client.js";
import { card, empty, errorText, fill, h, prose, queryLink } from "./dom.js";
import { cadence, count, moment, number, span } from "./format.js";
import {
  badge,
  diagnose,
  icon,
  isTrouble,
  legend,
  OUTCOME_TONES,
  progress,
  rank,
  STATES,
  strip,
} from "./states.js";

const [FIRST_ROWS, MORE_ROWS, MOST_CARDS, MOST_LISTED, MOST_EVENTS] = [30, 200, 4, 5, 8];

// They last while other pages are visited.
const filter = { text: "", state: null };

function tally(pairs) {
  const counts = {};
  for (const [key, amount] of pairs) counts[key] = (counts[key] ?? 0) + amount;
  return counts;
}

function verdict(queries) {
  const troubled = queries.filter((query) => isTrouble(query.state)).length;
  const fresh = queries.filter((query) => query.state === "ok").length;
  const all = count(queries.length, "query", "queries");
  const [tone, text] = troubled
    ? [
        STATES[queries[0].state].tone,
        `${number(troubled)} of ${all} ${troubled === 1 ? "needs" : "need"} attention`,
      ]
    : !queries.length
      ? ["idle", "No queries yet"]
      : fresh < queries.length
        ? ["idle", `${number(fresh)} of ${all} built so far`]
        : ["good", "Everything is fresh and right"];
  const periods = tally(queries.flatMap((query) => Object.entries(query.counts)));
  const repaired = periods.repaired ?? 0;
  const detail = queries.length
    ? `${count((periods.built ?? 0) + repaired, "period")} built${repaired ? `, ${number(repaired)} of them repaired after late data` : ""}.`
    : "Save a SELECT as `queries/NAME.sql`, and it runs at once.";
  return [h(`.mark.${tone}`, icon(tone)), h("div", h("h1", text), h("p.dim", prose(detail)))];
}

function remedy(query) {
  const redoes = query.can_backfill && ["stale", "late"].includes(query.state);
  const verb = redoes ? "Backfill" : "Run";
  const onclick = () =>
    redoes ? backfillDialog(query, { stale: query.state === "stale" }) : runDialog(query.name);
  return h(
    "button.small",
    { "data-key": `remedy ${query.name}`, "aria-label": `${verb} ${query.name}`, onclick },
    `${verb}…`,
  );
}

// Queries that fail for one reason, such as an outage, share a card.
function troubleCards(queries) {
  const causes = [
    ...Map.groupBy(
      queries.filter((query) => isTrouble(query.state)),
      (query) => query.state + diagnose(query).message,
    ).values(),
  ];
  return [
    causes
      .slice(0, MOST_CARDS)
      .map(([query, ...others]) =>
        h(
          `article.trouble.${STATES[query.state].tone}`,
          h(
            "header",
            badge(query.state),
            queryLink(query.name),
            others.length > 0 && h("span.dim", `and ${number(others.length)} more`),
            query.error &&
              query.next_run &&
              h("span.dim.retry", "next try ", moment(query.next_run)),
            remedy(query),
          ),
          errorText(diagnose(query)),
        ),
      ),
    causes.length > MOST_CARDS &&
      h(
        "p.dim",
        `${count(causes.length - MOST_CARDS, "more problem")} at the top of the list below.`,
      ),
  ];
}

const row = (query, work) =>
  h(
    "tr",
    h("td.state", badge(query.state)),
    h(
      "th",
      { scope: "row" },
      queryLink(query.name),
      h("small", `${query.strategy} · ${cadence(query.every)}`),
    ),
    h("td.recent", strip(query.recent)),
    h("td.newest", query.newest ?? "–"),
    h("td.last", moment(query.last_run)),
    h("td.next", work ? progress(work) : moment(query.next_run)),
  );

const more = (list) =>
  list.length > MOST_LISTED && h("li.dim", `and ${number(list.length - MOST_LISTED)} more`);

function upcoming(queries, working) {
  const next = queries
    .filter((query) => query.next_run && !working.has(query.name))
    .sort((a, b) => a.nextAt - b.nextAt);
  return next.length
    ? h(
        "ul.list",
        next
          .slice(0, MOST_LISTED)
          .map((query) => h("li.pair", queryLink(query.name), moment(query.next_run))),
      )
    : empty("Nothing is waiting.");
}

const eventItem = (event) =>
  h(
    "li.event",
    icon(OUTCOME_TONES[event.status]),
    h(
      "div",
      h(".pair", queryLink(event.name), moment(event.at)),
      h(
        "small",
        event.error
          ? `failed: ${event.error.message}`
          : event.periods
            ? `${count(event.rows, "row")} in ${span(event.seconds)} · ${event.steps}`
            : event.status === "idle"
              ? "nothing owed"
              : event.status,
      ),
    ),
  );

export function overviewView() {
  const [heading, trouble, chips, rows, foot, side] = [
    ".verdict",
    ".troubles",
    ".chips",
    "tbody",
    "footer",
    "aside",
  ].map((selector) => h(selector));
  let queries = [],
    activity,
    shown = FIRST_ROWS;

  function narrow(change) {
    Object.assign(filter, change);
    shown = FIRST_ROWS;
    show(activity);
  }

  function showChips() {
    const counts = tally(queries.map((query) => [query.state, 1]));
    const chip = (state, total, ...label) =>
      h(
        "button.chip",
        {
          "aria-pressed": String(filter.state === state),
          "data-key": `chip ${state}`,
          onclick: () => narrow({ state }),
        },
        label,
        h("span.dim", number(total)),
      );
    if (!counts[filter.state]) filter.state = null;
    fill(
      chips,
      chip(null, queries.length, "All"),
      Object.entries(counts).map(([state, total]) =>
        chip(state, total, icon(STATES[state].tone), STATES[state].word),
      ),
    );
  }

  function showRows(working) {
    const text = filter.text.trim().toLowerCase();
    const matching = queries.filter(
      (query) =>
        query.name.toLowerCase().includes(text) && (!filter.state || query.state === filter.state),
    );
    const showMore = () => {
      shown += MORE_ROWS;
      show(activity);
    };
    fill(
      rows,
      matching.slice(0, shown).map((query) => row(query, working.get(query.name))),
    );
    fill(
      foot,
      matching.length
        ? legend(tally(matching.flatMap((query) => Object.entries(query.counts))))
        : empty("No query matches."),
      matching.length > shown &&
        h(
          "button",
          { "data-key": "more", onclick: showMore },
          `Show more (${number(matching.length - shown)})`,
        ),
    );
  }

  function show(latest) {
    activity = latest;
    const working = new Map(activity.working.map((work) => [work.name, work]));
    const busy = activity.working.toSorted((a, b) => b.total - a.total);
    fill(heading, verdict(queries));
    fill(trouble, troubleCards(queries));
    showChips();
    showRows(working);
    fill(
      side,
      busy.length > 0 &&
        card(
          "Running now",
          h(
            "ul.list",
            busy.slice(0, MOST_LISTED).map((work) => h("li", queryLink(work.name), progress(work))),
            more(busy),
          ),
        ),
      card("Up next", upcoming(queries, working)),
      card(
        "Recent runs",
        activity.events.length
          ? h("ul.list", activity.events.slice(0, MOST_EVENTS).map(eventItem))
          : empty("Nothing has run since the start."),
      ),
    );
  }

  const search = h("input", {
    type: "search",
    placeholder: "Find a query  /",
    "aria-label": "Find a query",
    value: filter.text,
    oninput: () => narrow({ text: search.value }),
    onkeydown: (event) => event.key === "Enter" && rows.querySelector("a")?.click(),
  });
  const headings = {
    state: "State",
    query: "Query",
    recent: "Recent periods",
    newest: "Newest",
    last: "Last run",
    next: "Next run",
  };

  return {
    title: "Overview",
    show,
    async load() {
      queries = (await get("overview")).queries.sort(
        (a, b) => rank(a.state) - rank(b.state) || (a.name < b.name ? -1 : 1),
      );
      for (const query of queries) query.nextAt = Date.parse(query.next_run);
    },
    element: h(
      "div",
      h(
        ".heading",
        heading,
        h(
          "button",
          {
            onclick: refreshLedger,
            title: "Read the ledger again, to see work done from the command line",
          },
          "Refresh",
        ),
      ),
      h(
        ".columns",
        h(
          "div",
          trouble,
          h(
            "section.card.flush",
            h(".tools", chips, search),
            h(
              "table.queries",
              { "aria-label": "Queries" },
              h(
                "thead",
                h(
                  "tr",
                  Object.entries(headings).map(([key, text]) =>
                    h(`th.${key}`, { scope: "col" }, text),
                  ),
                ),
              ),
              rows,
            ),
            foot,
          ),
        ),
        side,
      ),
    ),
  };
}
