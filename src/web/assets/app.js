// Chooses the view, and keeps it current. A view is { element, title, load (), show (activity) }.
import { tokenForm } from "./actions.js";
import { get, now, pulse, setClock, setToken } from "./client.js";
import { errorText, fill, h } from "./dom.js";
import { local, moment, updateMoments } from "./format.js";
import { overviewView } from "./overview.js";
import { icon } from "./states.js";

const [BUSY_POLL, IDLE_POLL, HIDDEN_POLL, RELOAD] = [500, 1500, 20000, 30000];

const main = document.querySelector("main");
let view, loaded, timer, answeredAt;
let polling = Promise.resolve();

const notice = (tone, title, ...content) =>
  h(`.notice.${tone}`, icon(tone), h("div", h("b", title), content));

function showNotices(activity, failure) {
  document.body.classList.toggle("offline", Boolean(failure));
  fill(
    document.querySelector("#notices"),
    failure &&
      notice(
        "bad",
        "No contact with tidemark",
        answeredAt &&
          h("p", "This page was last current ", moment(answeredAt), ". It keeps trying."),
      ),
    activity?.broken &&
      notice(
        "bad",
        "The edited files do not load, so the last good version is running",
        errorText(activity.broken),
      ),
    activity?.waiting_for && notice("warn", "Waiting", h("p", activity.waiting_for)),
  );
}

function showHeader(activity) {
  const troubled = activity.troubled ? `(${activity.troubled}) ` : "";
  document.title = `${troubled}${view.title} · ${activity.project} · tidemark`;
  fill(document.querySelector("#project"), activity.project);
  fill(
    document.querySelector("#clock"),
    `${local(activity.now).slice(0, 16)} ${activity.timezone}`,
  );
}

async function update() {
  const current = view;
  const [activity] = await Promise.all([get("activity"), loaded ?? current.load()]);
  if (loaded && (loaded.version !== activity.version || now() - loaded.at > RELOAD)) {
    await current.load();
    loaded = null;
  }
  if (current !== view) return activity;
  setClock(activity.now);
  answeredAt = activity.now;
  // The first load ran beside the poll, so it may be of an earlier version.
  loaded ??= { version: main.contains(view.element) ? activity.version : null, at: now() };
  showHeader(activity);
  showNotices(activity);
  updateMoments();
  view.show(activity);
  if (!main.contains(view.element)) main.replaceChildren(view.element);
  pulse.dispatchEvent(new CustomEvent("activity", { detail: activity }));
  return activity;
}

function showFailure(failure) {
  loaded = null;
  if (failure.status === 401) {
    if (!main.querySelector(".gate")) {
      main.replaceChildren(h("section.card.gate", h("h1", "Sign in"), tokenForm(failure, poll)));
    }
  } else if (failure.status === 404) {
    fill(
      main,
      h(
        "section.card.gate",
        h("h1", "No query has that name"),
        h("a", { href: "#/" }, "Back to the overview"),
      ),
    );
  } else if (failure.status === undefined) {
    reportError(failure);
  } else {
    showNotices(null, failure);
    updateMoments();
  }
}

function poll() {
  // The first view's module may still be on its way; `route` polls once it is here.
  if (!view) return;
  polling = polling.then(async () => {
    const activity = await update().catch(showFailure);
    clearTimeout(timer);
    timer = setTimeout(
      poll,
      document.hidden ? HIDDEN_POLL : activity?.working.length ? BUSY_POLL : IDLE_POLL,
    );
  });
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

async function route(event) {
  if (location.hash.startsWith("#token=")) {
    setToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/");
  }
  const { hash } = location;
  const [, page = "", name = ""] = hash.split("/");
  const chosen =
    page === "query"
      ? (await import("./query.js")).queryView(decode(name))
      : page === "graph"
        ? (await import("./graph.js")).graphView()
        : overviewView();
  if (hash !== location.hash) return;
  view = chosen;
  loaded = null;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  document.querySelector("dialog")?.close();
  poll();
  if (event) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = localStorage.theme = theme;
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
document.querySelector("#theme").addEventListener("click", switchTheme);
document.querySelector("#skip").addEventListener("click", () => main.focus());
document.addEventListener("visibilitychange", poll);
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
pulse.addEventListener("poll", poll);
addEventListener("hashchange", route);
route();
