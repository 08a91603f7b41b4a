// The view of a query: the matching moments, with the summary beside them. With filters alone, the videos that pass.
import { address, freshAddress, note, state } from "./address.js";
import { answer } from "./answers.js";
import { ask } from "./api.js";
import { binButton, canSaveBins } from "./bins.js";
import { card, isPreviewed } from "./cards.js";
import { exportMoments } from "./export.js";
import { facetsOf } from "./filters.js";
import { filters, isFiltered, NO_FILTERS, scope, searchOf } from "./scope.js";
import { stillAt } from "./stills.js";
import { addToSummary } from "./summary.js";
import { summaryPanel } from "./summary_panel.js";
import { h, memo } from "./view.js";
import { blank, failure, notices, placeholders } from "./widgets.js";
import { counted } from "./words.js";

// Each page is about as long as all before it, so that thousands take few clicks, and a reload few requests.
const PAGE_STARTS = [
  0,
  24,
  48,
  96,
  192,
  384,
  768,
  ...Array.from({ length: 9 }, (_, number) => 1500 + 1000 * number),
  10_000,
];
const FEW_MATCHES = 3;

const isQuery = (route = state()) => route.has("q") || route.has("still");
const sizeOf = (page) => PAGE_STARTS[page + 1] - PAGE_STARTS[page];

export const pageOf = (route, page) =>
  answer(["page", searchOf(route), page], () => {
    const part = { offset: PAGE_STARTS[page], limit: sizeOf(page) };
    const query = { q: route.get("q") ?? "", image: stillAt(route.get("still")) };
    return isQuery(route)
      ? ask("search", { ...query, ...part, ...scope(route) })
      : ask("browse", { ...part, ...filters(route) });
  });

// The pages that the URL asks for, as far as they have come. `last` may still be on its way, or have failed.
function pagesSoFar() {
  const wanted = Math.max(parseInt(state().get("pages")) || 1, 1);
  const pages = [];
  const hasMore = () =>
    pages.at(-1).value?.moments.length === sizeOf(pages.length - 1) && pages.length < PAGE_STARTS.length - 1;
  do pages.push(pageOf(state(), pages.length));
  while (pages.length < wanted && hasMore());
  return {
    first: pages[0],
    last: pages.at(-1),
    moments: pages.flatMap((page) => page.value?.moments ?? []),
    next: hasMore() && pages.length + 1,
  };
}

export function resultsView({ key }) {
  const q = state().get("q") ?? "";
  document.title = `${q || (isQuery() ? "A still" : "Videos")} · storyreel`;
  if (isQuery() && !q && !stillAt(state().get("still"))) {
    return blank("The still is gone", h("p", "It stayed in the tab where it was dropped. Drop it here again."));
  }
  const pages = pagesSoFar();
  const { first, last } = pages;
  const hasSummary = state().has("edited") || (q && !first.error && first.value?.moments.length !== 0);
  return h(
    "div.finding",
    { key },
    h("section.results", { "aria-label": "Moments", "aria-busy": isWaiting(last) }, contents(pages)),
    // The moments come first, so that the summary does not slow them down.
    hasSummary && summaryPanel({ isHeld: isWaiting(first) }),
  );
}

const isWaiting = (page) => !page.value && !page.error;

function contents(pages) {
  const { first, moments } = pages;
  if (first.error) return failure(first);
  if (!first.value) return [h("div.heading", h("h2", isQuery() ? "Matches" : "Videos")), h("ul.grid", placeholders(6))];
  if (!moments.length) return nothing(first.value.notices);
  return isQuery() ? matches(pages) : videos(pages);
}

function videos(pages) {
  const count = facetsOf().value?.videos;
  return [
    h("div.heading", h("h2", "Videos"), count && h("p", counted(count, "video"))),
    notices(pages.first.value.notices),
    grid(pages.moments),
    more(pages),
  ];
}

function matches(pages) {
  const strong = pages.moments.filter((moment) => !moment.weak);
  const shown = strong.length ? strong : pages.moments;
  const poor = strong.length ? pages.moments.filter((moment) => moment.weak) : [];
  const isGrouped = state().has("group");
  const grouping = { "aria-pressed": String(isGrouped), onclick: () => note({ group: isGrouped ? null : 1 }) };
  const exporting = { onclick: () => exportMoments(shown, state().get("q") ?? "") };
  return [
    h(
      "div.heading",
      h("h2", strong.length ? "Matches" : "Closest moments"),
      h("p", counted(shown.length, "moment")),
      h("div.actions", h("button", grouping, "Group by video"), h("button", exporting, "Export")),
    ),
    notices(pages.first.value.notices),
    isGrouped ? byVideo(shown) : grid(shown),
    poor.length ? poorMatches(poor, shown.length < FEW_MATCHES, more(pages)) : more(pages),
  ];
}

function poorMatches(moments, isOpenAtFirst, footer) {
  const open = state().has("poor") ? state().get("poor") === "1" : isOpenAtFirst;
  const ontoggle = ({ target }) => target.open !== open && note({ poor: Number(target.open) });
  return h(
    "details.poor",
    { open, ontoggle },
    h("summary", `${moments.length} more that match poorly`),
    open && grid(moments),
    footer,
  );
}

function more({ last, next }) {
  if (last.error) return failure(last);
  if (!last.value) return h("button.more", "Loading…");
  return next && h("button.more", { onclick: () => note({ pages: next }) }, "Show more");
}

function grid(moments) {
  const { search } = location;
  const tools = (moment) => [
    isQuery() && h("button", { onclick: () => addToSummary(moment), title: "Add to the summary" }, "+ Add"),
    binButton(moment),
  ];
  return h(
    "ul.grid",
    moments.map((moment) =>
      memo([moment, search, isPreviewed(moment), canSaveBins()], () => card(moment, { tools: tools(moment) })),
    ),
  );
}

// The video with the best match comes first, and its moments in their own order.
function byVideo(moments) {
  const groups = new Map(moments.map((moment) => [moment.video_id, []]));
  for (const moment of moments) groups.get(moment.video_id).push(moment);
  return [...groups].map(([key, own]) =>
    h(
      "section.group",
      { key },
      h("h3.heading", h("bdi", own[0].title), h("small", counted(own.length, "moment"))),
      grid(own.toSorted((one, other) => one.start - other.start)),
    ),
  );
}

function nothing(texts) {
  const unfiltered = isQuery() ? address(NO_FILTERS) : freshAddress({ view: "videos" });
  return blank(
    "Nothing matches",
    texts.filter((text) => !text.startsWith("Nothing matches")).map((cause) => h("p", cause)),
    isFiltered()
      ? h("p", "The filters may be too narrow. ", h("a", { href: unfiltered }, "Search without them"))
      : isQuery() && h("p", "A quoted phrase must occur word for word. Try it without the quotes."),
  );
}
