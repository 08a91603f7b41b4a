// What this tab remembers through a reload. Where the browser has no room for it, it lasts until then.

const held = new Map();

export function recalled(name, otherwise) {
  if (!held.has(name)) held.set(name, JSON.parse(sessionStorage.getItem(`storyreel ${name}`)));
  return held.get(name) ?? otherwise;
}

export function remember(name, value) {
  held.set(name, value);
  try {
    sessionStorage.setItem(`storyreel ${name}`, JSON.stringify(value));
  } catch {
    // It is too large.
  }
}
