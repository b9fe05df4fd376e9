// Numbers and times for people.
import { now } from "./client.js";
import { h } from "./dom.js";

// Intl.NumberFormat would load its locale data before the first paint.
export const number = (value) => String(value).replace(/\B(?=(\d{3})+$)/g, ",");

export const count = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export function span(seconds) {
  const units = [
    ["d", 86400],
    ["h", 3600],
    ["m", 60],
    ["s", 1],
  ];
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  const at = units.findIndex(([, length]) => seconds >= length);
  const [[name, length], next] = units.slice(at);
  const rest = next ? Math.floor((seconds % length) / next[1]) : 0;
  return `${Math.floor(seconds / length)}${name}${rest ? ` ${rest}${next[0]}` : ""}`;
}

export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 5);
  return `${Number((value / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

export const dollars = (value) => (value > 0 && value < 0.01 ? "<$0.01" : `$${value.toFixed(2)}`);

// The API gives each instant in its query's zone, so its text is the local time.
export const local = (instant) => instant.slice(0, 19).replace("T", " ");

// A watermark is a cursor's value, which may be a time.
export const watermark = (text) =>
  /^\d{4}-\d\d-\d\d[T ]/.test(text) ? local(text).replace(/ 00:00:00$|:00$/, "") : text;

function relative(instant) {
  const seconds = Math.round((Date.parse(instant) - now()) / 1000);
  const size = Math.abs(seconds);
  if (size < 3) return "now";
  const text = span(size < 60 ? size : size - (size % 60));
  return seconds > 0 ? `in ${text}` : `${text} ago`;
}

export const moment = (instant) =>
  instant
    ? h("time.relative", { datetime: instant, title: local(instant) }, relative(instant))
    : "–";

export function updateMoments() {
  for (const time of document.querySelectorAll("time.relative")) {
    const text = relative(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

export const cadence = (every) => (every.startsWith("cron ") ? every : `every ${every}`);
