// Talks to the service: the token, requests, and the live status of builds.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Storage belongs to one port. A cookie would go to every server on the machine, other users' too.
export function take_token() {
  const given = /^#token=(\w+)$/.exec(location.hash);
  if (given) {
    localStorage.setItem("token", given[1]);
    history.replaceState(null, "", "#/");
  }
  return Boolean(given);
}

async function request(path, parameters, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { headers, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ error: response.statusText }));
  throw new ApiError(response.status, body.error);
}

export const get = async (path, parameters = {}, signal) => (await request(path, parameters, { signal })).json();
export const get_blob = async (path, parameters, signal) => (await request(path, parameters, { signal })).blob();
export const post = async (path, parameters, body = {}) =>
  (await request(path, parameters, { method: "POST", body: JSON.stringify(body) })).json();

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Asks for each version of something in turn, until the signal ends it. A browser has few connections for one
// site, so a tab that is out of sight holds none.
export async function follow(path, parameters, signal, on_answer, on_error) {
  let after = "";
  while (!signal.aborted) {
    const shown = new AbortController();
    document.addEventListener("visibilitychange", () => shown.abort(), { signal: shown.signal });
    if (document.hidden && after !== "") {
      await new Promise((resolve) => shown.signal.addEventListener("abort", resolve));
      continue;
    }
    try {
      const answer = await get(path, { ...parameters, after }, AbortSignal.any([signal, shown.signal]));
      after = answer.version;
      await on_answer(answer);
      await pause(150);
    } catch (error) {
      if (error.name === "AbortError") continue;
      on_error(error);
      after = "";
      await pause(2000);
    } finally {
      shown.abort();
    }
  }
}

// What every view shares.
export const session = { project: null, status: null, events: new EventTarget() };

export function on_status(signal, listener) {
  session.events.addEventListener("status", () => listener(session.status), { signal });
  if (session.status) listener(session.status);
}

export function on_build_end(signal, listener) {
  session.events.addEventListener("ended", listener, { signal });
}

// Choices that outlast the tab, kept for each project.
export const recall = (key, otherwise) =>
  JSON.parse(localStorage.getItem(`${session.project.root}:${key}`)) ?? otherwise;
export const remember = (key, value) => localStorage.setItem(`${session.project.root}:${key}`, JSON.stringify(value));

export function platform_in(parameters) {
  const { platforms } = session.project;
  const wanted = parameters.get("platform") ?? recall("platform");
  return platforms.includes(wanted) ? wanted : platforms[0];
}
