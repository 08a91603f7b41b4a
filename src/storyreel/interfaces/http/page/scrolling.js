// Brings each list back to where it was left, whether by Back, a link or a reload.
import { only, state } from "./address.js";
import { searchOf } from "./scope.js";
import { recalled, remember } from "./tab.js";

let isRestored = false;

const place = () => `scroll ${JSON.stringify([searchOf(), only(["view", "status", "offset", "bin"])])}`;
const isList = () => !state().has("v");

export const forgetScroll = () => remember(place(), 0);

// A list has its full height only once nothing in the view is busy.
export function restoreScroll(main) {
  if (isRestored) return;
  isRestored = !main.matches(":has(> [aria-busy], .results[aria-busy])");
  scrollTo(0, isList() && isRestored ? recalled(place(), 0) : 0);
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => (isRestored = false));
addEventListener("scroll", () => isRestored && isList() && remember(place(), scrollY), { passive: true });
