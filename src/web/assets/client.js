// The API, the token, and the server's clock.

export class Refusal extends Error {
  constructor(status, { message, fix }) {
    super(message);
    Object.assign(this, { status, fix });
  }
}

// It is kept for this origin alone. A cookie would go to every port of the host.
export const setToken = (token) => localStorage.setItem("token", token.replace(/[^!-~]/g, ""));

async function call(path, options = {}) {
  const token = localStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Refusal(0, { message: "tidemark does not answer", fix: "check that it is running" });
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Refusal(
    response.status,
    body?.error ?? { message: `the reply was HTTP ${response.status}` },
  );
}

export const get = (path, parameters) =>
  call(parameters ? `${path}?${new URLSearchParams(parameters)}` : path);

export const post = (path, body = {}) => call(path, { method: "POST", body: JSON.stringify(body) });

let offset = 0;

export const now = () => Date.now() + offset;

// The server's time comes in whole seconds, so only a real difference is taken up.
export function setClock(instant) {
  const difference = Date.parse(instant) - now();
  if (Math.abs(difference) > 2000) offset += difference;
}

// Sends "activity" with each answer to the poll, and takes "poll" as a request to ask at once.
export const pulse = new EventTarget();
export const pollNow = () => pulse.dispatchEvent(new Event("poll"));
