// Talking to the server, and the addresses of the app's views.

import { setting } from "../shared/address.js";
import { inLanguage, t } from "../shared/words.js";

function withQuery(path, values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return query ? `${path}?${query}` : path;
}

async function send(address, options) {
  let reply;
  try {
    reply = await fetch(address, options);
  } catch {
    throw new Error(t("app.not_answering"));
  }
  if (reply.ok) return reply;
  if (reply.status === 401) throw new Error(t("app.restarted"));
  const explained = reply.headers.get("Content-Type")?.startsWith("application/json");
  if (!explained) throw new Error(t("app.server_failed"));
  const { error, worded } = await reply.json();
  // `changedMeanwhile`: somebody else has changed what the page shows.
  throw Object.assign(new Error(inLanguage(worded ?? error)), { changedMeanwhile: reply.status === 409 });
}

export const apiAddress = (route, values = {}) => withQuery(`/api/${route}`, values);

export const get = async (route, values) => (await send(apiAddress(route, values))).json();

export async function post(route, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await send(apiAddress(route), options)).json();
}

// Throws the server's reason if there is nothing at the address.
export const probe = async (address) => (await send(address)).body.cancel();

// The eval that the present address names, as the server wants it.
export const evalAsked = (name) => ({ eval: name, in: setting("in") || null });

// Two evals in different folders may have one name, so `in` says which folder.
export function evalAddress({ eval: name, place }, rest = "", values = {}) {
  return withQuery(`/evals/${encodeURIComponent(name)}${rest}`, { in: place !== "." && place, ...values });
}

export const runAddress = (run, values = {}) => withQuery(`/runs/${run}`, values);

export const compareAddress = (before, after) => `/compare/${before}/${after}`;

export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new Event("moved"));
}
