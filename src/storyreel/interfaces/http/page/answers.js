// What the service has answered, by question. A view asks for what it needs each time that it is drawn, and so can
// never show the answer to another question than the URL's.
import { ask } from "./api.js";
import { redraw } from "./view.js";

const FRESH_MILLISECONDS = 10 * 60_000;
const MOST_ANSWERS = 300;

const held = new Map();

// It has a `value`, or an `error`, or neither yet. `settled()` waits for the value, and asks again after an error.
export function answer(question, find) {
  const key = JSON.stringify(question);
  const entry = held.get(key) ?? started(find);
  held.delete(key);
  held.set(key, Object.assign(entry, { used: Date.now() }));
  if (held.size > MOST_ANSWERS) held.delete(held.keys().next().value);
  return entry;
}

// The state of the archive or of a file. Unlike results, it is asked for again in each view.
export const asked = (path) =>
  Object.assign(
    answer(path, () => ask(path)),
    { isBrief: true },
  );

function started(find) {
  let outcome;
  const entry = {
    retry() {
      entry.error = undefined;
      outcome = (async () => (entry.value = await find()))();
      outcome.catch((error) => (entry.error = error)).then(redraw);
    },
    settled() {
      if (entry.error) entry.retry();
      return outcome;
    },
  };
  entry.retry();
  return entry;
}

// Gives a function from an answer to its value, or to the last value while the next is on its way.
export function steady() {
  let last;
  return (entry) => (last = entry.value ?? last);
}

export const forgetAll = () => held.clear();

export function forgetStale() {
  for (const [key, entry] of held)
    if (entry.error || entry.isBrief || Date.now() - entry.used > FRESH_MILLISECONDS) held.delete(key);
}
