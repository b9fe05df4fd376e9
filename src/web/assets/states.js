// How each state looks and reads. Each has a word and a shape, so that none depends on colour.
import { h, svg } from "./dom.js";
import { count, number } from "./format.js";

const SHAPES = {
  good: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13zM5.2 8.2l2 2l3.6-4",
  warn: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.1",
  bad: "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8h-5.4l-3.8-3.8v-5.4zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  idle: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13zM8 4.8v3.4l2.2 1.3",
};

export const icon = (tone) =>
  svg(
    `svg.icon.${tone}`,
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: SHAPES[tone] }),
  );

// From most to least in need of attention.
export const STATES = {
  unreachable: { tone: "bad", word: "Unreachable" },
  failed: { tone: "bad", word: "Failed" },
  held: { tone: "bad", word: "Held" },
  changed: { tone: "bad", word: "Changed" },
  blocked: { tone: "warn", word: "Blocked" },
  behind: { tone: "warn", word: "Behind" },
  late: { tone: "warn", word: "Late data" },
  stale: { tone: "warn", word: "Stale" },
  new: { tone: "idle", word: "Not built" },
  checking: { tone: "idle", word: "Checking" },
  ok: { tone: "good", word: "Fresh" },
};

const ORDER = Object.keys(STATES);

export const rank = (state) => ORDER.indexOf(state);
export const isTrouble = (state) => ["bad", "warn"].includes(STATES[state].tone);

export const badge = (state) =>
  h(`span.badge.${STATES[state].tone}`, icon(STATES[state].tone), STATES[state].word);

export const OUTCOME_TONES = {
  ok: "good",
  idle: "good",
  waiting: "idle",
  cancelled: "idle",
  blocked: "warn",
  failed: "bad",
};

export const PERIODS = {
  built: "Built from its source as it stands",
  repaired: "Built again after its source changed",
  expired: "Kept as built; its source has expired",
  kept: "Keeps rows that the source has lost",
  partial: "Built before it was final",
  incomplete: "An upstream table lacks some of what it reads",
  gap: "Missed for good",
  late: "Late data arrived, and was not written",
  stale: "Built by older SQL, or from a table that has changed",
  missing: "Due, and not built yet",
  held: "Its source lost many rows, so the repair waits",
  failed: "The last try failed",
};

export const swatch = (state) => h(`i.period.${state}`);

export const legend = (counts) =>
  h(
    "ul.legend",
    Object.keys(PERIODS)
      .filter((state) => counts[state])
      .map((state) =>
        h(
          "li",
          { title: PERIODS[state] },
          swatch(state),
          state,
          h("span.dim", number(counts[state])),
        ),
      ),
  );

export function strip(recent) {
  const label =
    recent.map(([state, periods]) => `${periods} ${state}`).join(", then ") || "no periods";
  return h(
    ".strip",
    { role: "img", "aria-label": label, title: label },
    recent.map(([state, periods]) => Array.from({ length: periods }, () => swatch(state))),
  );
}

// What is wrong with a query, as an error.
export function diagnose(query) {
  if (query.error) return query.error;
  if (query.notes.length) return { message: query.notes.join("\n") };
  const parts = ["missing", "late", "stale"].filter((state) => query.counts[state]);
  return {
    message:
      parts
        .map((state) => `${count(query.counts[state], "period")}: ${PERIODS[state].toLowerCase()}`)
        .join("\n") || "Its run has not finished yet.",
  };
}

export function progress(work) {
  const verb = {
    survey: "Reading the ledger",
    check: "Checking",
    run: "Running",
    backfill: "Backfilling",
  }[work.work];
  const isCounted = work.total > 1;
  return h(
    ".progress",
    h("span", verb, isCounted && h("span.dim", ` ${number(work.done)} of ${number(work.total)}`)),
    h("progress", { max: work.total || 1, value: isCounted && work.done, "aria-label": verb }),
  );
}
