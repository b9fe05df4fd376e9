// A query's periods, a row for each hour, day, month or year.
import { h } from "./dom.js";
import { PERIODS } from "./states.js";

const [HOUR, DAY] = [3600, 86400];

// Rows go by the text of each period's local start, so a day with 25 hours has 25 cells. `place`
// gives the column at which a row's first period belongs.
export function layoutFor({ period_seconds: seconds, every }) {
  const part = (from, at) => Number(from.slice(at, at + 2));
  const layout =
    seconds < HOUR / 4
      ? { prefix: 13, length: HOUR, rows: 12, place: (from) => (part(from, 14) * 60) / seconds }
      : seconds < DAY
        ? {
            prefix: 10,
            length: DAY,
            rows: 10,
            place: (from) => (part(from, 11) * HOUR + part(from, 14) * 60) / seconds,
          }
        : seconds < 7 * DAY
          ? {
              prefix: 7,
              length: 31 * DAY,
              rows: 12,
              place: (from) => ((part(from, 8) - 1) * DAY) / seconds,
            }
          : {
              prefix: 4,
              length: seconds < 28 * DAY ? 371 * DAY : 360 * DAY,
              rows: 6,
              place: (from) =>
                (Date.parse(from.slice(0, 10)) - Date.parse(from.slice(0, 4))) / 1000 / seconds +
                (seconds < 28 * DAY ? 0 : 0.5),
            };
  const columns = Math.max(Math.round(layout.length / seconds), 1);
  return {
    ...layout,
    columns,
    limit: Math.min(columns * layout.rows, 2000),
    isEven: !every.startsWith("cron "),
  };
}

function ruler({ prefix, columns, length, isEven }) {
  const label = {
    13: (at) => `:${String((at * 60) / columns).padStart(2, "0")}`,
    10: (at) => `${(at * 24) / columns}h`,
    7: (at) => at + 1,
    4: (at) => (columns === 12 ? "JFMAMJJASOND"[at] : at + 1),
  }[prefix];
  const step = columns <= 12 ? 1 : length <= DAY ? columns / 4 : 5;
  const marks = Array.from({ length: columns }, (_, at) => at).filter((at) => at % step === 0);
  return (
    isEven &&
    h(
      ".line.ruler",
      { "aria-hidden": "true" },
      h("span"),
      h(
        ".cells",
        marks.map((at) => h("span", { style: { "grid-column": at + 1 } }, label(at))),
      ),
    )
  );
}

function moveFocus(event) {
  const cells = [...event.currentTarget.querySelectorAll("button")];
  const { left } = event.target.getBoundingClientRect();
  const distance = (cell) => Math.abs(cell.getBoundingClientRect().left - left);
  const nearest = (row) =>
    [...(row?.querySelectorAll("button") ?? [])].sort((a, b) => distance(a) - distance(b))[0];
  const row = event.target.closest(".line"),
    at = cells.indexOf(event.target);
  const find = {
    ArrowLeft: () => cells[at - 1],
    ArrowRight: () => cells[at + 1],
    ArrowUp: () => nearest(row.previousElementSibling),
    ArrowDown: () => nearest(row.nextElementSibling),
    Home: () => cells[0],
    End: () => cells.at(-1),
  }[event.key];
  if (!find) return;
  event.preventDefault();
  find()?.focus();
}

// `onSelect` gets a period when its cell is chosen or focused.
export function calendar(periods, layout, onSelect) {
  const rows = Map.groupBy(
    periods,
    (period) => period.from?.slice(0, layout.prefix) ?? period.label ?? "windows",
  );
  const columns = Math.max(
    layout.columns,
    ...[...rows.values()].map((row) => (row[0].from ? row.length : 0)),
  );

  function select(event, period) {
    event.target.closest(".calendar").querySelector("[tabindex='0']").tabIndex = -1;
    event.target.tabIndex = 0;
    onSelect(period);
  }

  const cell = (period, index) => {
    const name = `${period.label ?? "window"}: ${period.state}`;
    const place =
      index === 0 && period.from && layout.isEven
        ? Math.floor(layout.place(period.from)) + 1
        : "auto";
    return h(`button.period.${period.state}`, {
      "aria-label": name,
      title: `${name}. ${PERIODS[period.state]}`,
      "data-key": period.from ?? `${period.label} ${index}`,
      tabindex: period === periods.at(-1) ? 0 : -1,
      style: { "grid-column-start": place },
      onfocus: (event) => select(event, period),
      onclick: (event) => select(event, period),
    });
  };

  return h(
    ".calendar",
    {
      role: "group",
      "aria-label": "Periods; the arrow keys move between them",
      onkeydown: moveFocus,
      style: { "--columns": columns },
    },
    periods.at(-1).from && ruler(layout),
    [...rows].map(([key, row]) =>
      h(
        ".line",
        h("span", key.length === 13 ? `${key.slice(5, 10)} ${key.slice(11)}h` : key),
        h(".cells", row.map(cell)),
      ),
    ),
  );
}
