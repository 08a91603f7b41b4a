// The view of a query: the summary, then the matching moments.
import { address, FILTERS, scope, state, watchAddress } from "./address.js";
import { ask } from "./api.js";
import { card } from "./cards.js";
import { blank, counted, fill, h, load, placeholders, toast } from "./dom.js";
import { exportMoments } from "./export.js";
import { stillAt } from "./stills.js";
import { storyboard } from "./storyboard.js";

const PAGE = 24;
const FEW_MATCHES = 3;

export function resultsView(signal) {
  const q = state().get("q") ?? "", image = stillAt(state().get("still"));
  document.title = `${q || "A still"} · storyreel`;
  if (!q && !image) return blank("The still is gone", h("p", {}, "It stayed in the tab where it was dropped. Drop it here again."));
  const summary = storyboard(signal), found = [];
  const section = h("section.results", { "aria-label": "Moments" },
    h("div.heading", {}, h("h2", {}, "Matches")), h("ul.grid", {}, placeholders(8)));
  const list = h("ul.grid"), weakList = h("ul.grid"), tally = h("p");
  const weak = h("details.poor", { hidden: true }, h("summary"), weakList);
  const more = h("button.more", { onclick: () => turnPage().catch((error) => toast(error.message)) }, "Show more");
  const hasMatches = () => found.some((moment) => !moment.weak);
  const shown = () => found.filter((moment) => !moment.weak || !hasMatches());

  async function turnPage() {
    const body = { q, image, limit: PAGE, offset: found.length, ...scope() };
    more.disabled = true;
    const { moments, notices } = await ask("search", body, signal).finally(() => (more.disabled = false));
    found.push(...moments);
    for (const moment of moments) {
      const add = h("button", { onclick: () => summary.add(moment), title: "Add to the summary" }, "+ Add");
      const item = card(moment, { tools: add });
      // The summary may have been edited since the card was made.
      for (const name of ["pointerdown", "focus"]) item.firstChild.addEventListener(name, () => (item.firstChild.href = watchAddress(moment)));
      (moment.weak && hasMatches() ? weakList : list).append(item);
    }
    fill(tally, counted(shown().length, "moment"));
    fill(weak.firstChild, `${weakList.children.length} more that match poorly`);
    weak.hidden = !weakList.children.length;
    weak.open ||= shown().length < FEW_MATCHES;
    more.hidden = moments.length < PAGE;
    (weak.hidden ? list.parentNode : weak)?.append(more);
    return notices;
  }

  // The moments come first, so that the summary does not slow them down.
  load(section, async () => {
    const notices = await turnPage().catch((error) => ((summary.element.hidden = true), Promise.reject(error)));
    summary.refresh();
    if (!found.length) return nothing(notices);
    return [
      h("div.heading", {}, h("h2", {}, hasMatches() ? "Matches" : "Closest moments"), tally,
        state().has("only") && h("p", {}, "in one video · ", h("a", { href: address({ only: null }) }, "Search them all")),
        h("div.actions", {}, h("button", { onclick: () => exportMoments(shown()) }, "Export"))),
      notices.map((notice) => h("p.notice", {}, notice)), list, weak, weak.hidden && more,
    ];
  });
  return [summary.element, section];
}

function nothing(notices) {
  const isFiltered = FILTERS.some((name) => state().has(name));
  const unfiltered = address(Object.fromEntries(FILTERS.map((name) => [name, null])));
  const causes = notices.filter((notice) => !notice.startsWith("Nothing matches"));
  return blank("Nothing matches", causes.map((cause) => h("p", {}, cause)), isFiltered
    ? h("p", {}, "The filters may be too narrow. ", h("a", { href: unfiltered }, "Search without them"))
    : h("p", {}, "A quoted phrase must occur word for word. Try it without the quotes."));
}
