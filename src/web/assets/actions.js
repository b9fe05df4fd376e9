// The dialogs that start work: the plan and its cost first, and then progress.
import { get, pollNow, post, pulse, setToken } from "./client.js";
import { errorText, facts, fill, h, prose } from "./dom.js";
import { bytes, count, dollars, number, span } from "./format.js";
import { icon, OUTCOME_TONES, progress } from "./states.js";

const field = (label, input) => h("label.field", h("span", label), input);
const tick = (label, name, checked) =>
  h("label.tick", h("input", { type: "checkbox", name, checked }), label);

export function tokenForm(refusal, onAccepted) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    autofocus: true,
  });
  const complaint = h("div", { role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    setToken(input.value);
    const activity = await get("activity").catch(() => null);
    if (activity?.may_run) onAccepted();
    else fill(complaint, errorText({ message: "That is not the token." }));
  }

  return h(
    "form.stack",
    { onsubmit },
    h("p", `This needs the token: ${refusal.fix}.`),
    field("Token", input),
    complaint,
    h("button.primary", "Unlock"),
  );
}

function openDialog(title, ...content) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    h(
      "header",
      h("h2", { id: "dialog-title" }, title),
      h("button.quiet", { "aria-label": "Close", onclick: () => dialog.close() }, "✕"),
    ),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Asks for the token if that is what the request lacks.
async function postUnlocked(path, body) {
  try {
    return await post(path, body);
  } catch (refusal) {
    if (refusal.status !== 401) throw refusal;
    await new Promise((resolve, reject) => {
      const dialog = openDialog(
        "Unlock the buttons",
        tokenForm(refusal, () => {
          resolve();
          dialog.close();
        }),
      );
      dialog.addEventListener("close", () => reject(refusal));
    });
    return post(path, body);
  }
}

const command = (path, body) =>
  postUnlocked(path, body).then(
    pollNow,
    (refusal) => refusal.status !== 401 && openDialog("That did not work", errorText(refusal)),
  );

export const refreshLedger = () => command("refresh");
export const pauseBackfill = (name) => command("backfill/pause", { name });

const planText = (plan) => [
  plan.periods > 0 &&
    facts([
      ["Periods", number(plan.periods)],
      plan.source_rows > 0 && ["Source rows", number(plan.source_rows)],
      plan.bytes != null && ["Reads about", bytes(plan.bytes)],
      [
        "Cost",
        plan.dollars != null ? dollars(plan.dollars) : plan.is_billed ? "Unknown" : "Not billed",
      ],
      plan.saved_dollars > 0 && ["Saved on a full scan", dollars(plan.saved_dollars)],
    ]),
  plan.periods > 0 &&
    h(
      "ul.steps",
      { tabindex: 0, "aria-label": "Steps" },
      plan.summary.split("; ").map((step) => h("li", step)),
    ),
  !plan.periods &&
    !plan.error &&
    h("p", plan.status === "waiting" ? "All that is owed has to wait." : "Nothing is owed."),
  plan.notes.map((note) => h("p.note", prose(note))),
  plan.error && errorText(plan.error),
];

function resultText(events) {
  const [last] = events;
  const sum = (key) => events.reduce((total, event) => total + event[key], 0);
  const word =
    { ok: "Done", idle: "Nothing was owed", waiting: "It has to wait" }[last.status] ?? "Failed";
  return [
    h(
      "p.result",
      icon(OUTCOME_TONES[last.status]),
      h("b", word),
      sum("periods") > 0 &&
        `${count(sum("periods"), "period")}, ${count(sum("rows"), "row")} in ${span(sum("seconds"))}`,
      sum("dollars") > 0 && `, for ${dollars(sum("dollars"))}`,
    ),
    last.error && errorText(last.error),
  ];
}

// Shows the ticket's progress in `panel` until it ends, or the dialog closes.
function follow(ticket, dialog, panel) {
  const watching = new AbortController();
  dialog.addEventListener("close", () => watching.abort());
  pulse.addEventListener(
    "activity",
    ({ detail: activity }) => {
      const work = activity.working.find((each) => each.ticket === ticket);
      const events = activity.events.filter((each) => each.ticket === ticket);
      if (events.length && !events[0].unfinished) {
        watching.abort();
        fill(panel, resultText(events));
      } else {
        fill(
          panel,
          work ? progress(work) : h("p", "Waiting for its turn…"),
          h("p.dim", "It goes on if you close this."),
        );
      }
    },
    { signal: watching.signal },
  );
  pollNow();
}

// `readForm` gives the request. The start button always does what the plan above it shows.
function workDialog({ title, path, verb, fields, readForm, plansAtOnce }) {
  const panel = h(".stack", { "aria-live": "polite" });
  const form = h("form.stack", { onsubmit: showPlan, oninput: forgetPlan }, h("fieldset", fields));
  const buttons = h("footer");
  const planButton = h("button", { onclick: () => form.requestSubmit() }, "Show the plan");
  const startButton = h("button.primary", { onclick: start, disabled: true }, verb);
  let planned;

  function forgetPlan() {
    planned = null;
    startButton.disabled = true;
    fill(panel);
  }

  async function showPlan(event) {
    event?.preventDefault();
    forgetPlan();
    const request = (planned = readForm(form.elements));
    fill(
      panel,
      h(
        ".progress",
        h("span", "Looking at the sources…"),
        h("progress", { "aria-label": "Planning" }),
      ),
    );
    const plan = await postUnlocked(`${path}/plan`, request).catch((error) => ({
      error,
      notes: [],
    }));
    if (planned !== request) return;
    fill(panel, planText(plan));
    startButton.disabled = !plan.status || (path === "backfill" && !plan.periods);
    if (!startButton.disabled) startButton.focus();
  }

  async function start() {
    startButton.disabled = true;
    try {
      const { ticket } = await postUnlocked(path, planned);
      form.firstChild.disabled = true;
      buttons.replaceChildren(h("button", { onclick: () => dialog.close() }, "Close"));
      buttons.firstChild.focus();
      follow(ticket, dialog, panel);
    } catch (refusal) {
      fill(panel, errorText(refusal));
    }
  }

  form.append(h("button", { hidden: true }));
  buttons.append(planButton, startButton);
  const dialog = openDialog(title, form, panel, buttons);
  if (plansAtOnce) showPlan();
}

export const runDialog = (name) =>
  workDialog({
    title: `Run ${name}`,
    path: "run",
    verb: "Run now",
    fields: tick("Also redo the newest period", "force"),
    readForm: ({ force }) => ({ name, force: force.checked }),
    plansAtOnce: true,
  });

const boundary = (instant) => instant?.replace(/T00:00:00.*/, "") ?? "";

export function backfillDialog(query, { from, to, stale } = {}) {
  const placeholder = query.strategy === "sync" ? "a value of the cursor" : "YYYY-MM-DD";
  const input = (name, value) =>
    h("input", { name, value: boundary(value), placeholder, autocomplete: "off" });
  workDialog({
    title: `Backfill ${query.name}`,
    path: "backfill",
    verb: "Start the backfill",
    fields: [
      h(".range", field("From", input("from", from)), field("To (exclusive)", input("to", to))),
      tick("Only the stale periods", "stale", stale),
    ],
    readForm: (form) => ({
      name: query.name,
      from: form.from.value.trim() || undefined,
      to: form.to.value.trim() || undefined,
      stale: form.stale.checked,
    }),
    plansAtOnce: from || stale,
  });
}
