// A view's state lives in its address: after the "?" in the app, and after the "#" in a report file.

const inApp = document.documentElement.hasAttribute("data-app");

const settings = () => new URLSearchParams((inApp ? location.search : location.hash).slice(1));

export const setting = (name) => settings().get(name) ?? "";

// The present address with these settings changed. An empty one is dropped.
export function addressWith(changes) {
  const all = settings();
  for (const [name, value] of Object.entries(changes)) {
    if (value) all.set(name, value);
    else all.delete(name);
  }
  const query = all.toString();
  return inApp ? location.pathname + (query && `?${query}`) : `#${query}`;
}

export function remember(changes) {
  history.replaceState(history.state, "", addressWith(changes));
}

// Changes the address as a step of its own, so that Back undoes it.
export function enter(changes) {
  history.pushState({ ...history.state, entered: true }, "", addressWith(changes));
}

// Undoes `enter`. An address that was opened as it is has no step to undo, and gets these changes.
export function leave(changes) {
  if (history.state?.entered) history.back();
  else remember(changes);
}

// A link that acts in place, yet can be copied or opened in another tab.
export function inPlace(changes, act) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    act();
  };
  return { href: addressWith(changes), onclick };
}
