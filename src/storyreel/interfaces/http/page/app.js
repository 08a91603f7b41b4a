// Draws the view that the URL names.
import { go, state } from "./address.js";
import { forgetStale } from "./answers.js";
import { archiveView, homeView } from "./archive.js";
import { binListView } from "./bin_list.js";
import { binView } from "./bin_view.js";
import { watchBins } from "./bins.js";
import { header } from "./header.js";
import { closeDialogs, overlays, toast } from "./overlays.js";
import { resultsView } from "./results.js";
import { isFiltered } from "./scope.js";
import { restoreScroll } from "./scrolling.js";
import { h, redraw, start } from "./view.js";
import { watchView } from "./watch.js";

const NAMED_VIEWS = new Map([
  ["archive", archiveView],
  ["bins", binListView],
  ["videos", resultsView],
]);

// It counts the moves from URL to URL. A view's own state lasts for one visit.
let visit = 0;
let focusedVisit = null;

function viewOf(route) {
  if (route.has("v")) return watchView;
  if (route.has("bin")) return binView;
  return (
    NAMED_VIEWS.get(route.get("view")) ??
    (route.has("q") || route.has("still") || isFiltered(route) ? resultsView : homeView)
  );
}

function settle(main) {
  restoreScroll(main);
  if (focusedVisit === visit) return;
  focusedVisit = visit;
  if (viewOf(state()) === homeView) document.querySelector("[name=q]").focus();
  else if (!document.activeElement.closest("header form")) main.focus({ preventScroll: true });
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download])");
  if (link?.pathname !== "/" || link.origin !== location.origin || event.ctrlKey || event.metaKey || event.shiftKey)
    return;
  event.preventDefault();
  go(link.href);
});
addEventListener("popstate", () => {
  visit += 1;
  forgetStale();
  closeDialogs();
  redraw();
});

const page = () => [
  header({ visit }),
  h("main", { tabindex: -1, drawn: settle }, viewOf(state())({ key: visit })),
  overlays(),
];
start(document.getElementById("app"), page, (error) => error.name !== "AbortError" && toast(error.message));
watchBins();
