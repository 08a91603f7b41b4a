// The links from the moment that is playing.
import { address, keyOf, state, stepKey, watchAddress } from "./address.js";
import { answer, steady } from "./answers.js";
import { ask } from "./api.js";
import { binButton } from "./bins.js";
import { card } from "./cards.js";
import { indexAt } from "./follower.js";
import { filters, isFiltered, NO_FILTERS, searchOf } from "./scope.js";
import { h, part } from "./view.js";
import { failure, placeholders } from "./widgets.js";
import { counted } from "./words.js";

const LINKS = 6;
const LONGEST_TRAIL = 20;

export const linksPanel = part(() => {
  const latest = steady();
  let panel;
  let anchor = null;

  // They hold still while the user is choosing among them.
  function moveAnchor({ segments, shots }, time) {
    const part = `${indexAt(segments, time)} ${indexAt(shots, time)}`;
    if (anchor?.part !== part && !(anchor && panel?.matches(":hover, :focus-within"))) anchor = { part, time };
  }

  const linksWithin = (id, route, start = anchor.time) =>
    answer(["links", id, start, searchOf(route)], () =>
      ask("links", { video_id: id, start, limit: LINKS, ...filters(route) }),
    );

  function none(id) {
    const everywhere = isFiltered() ? linksWithin(id, new URLSearchParams()) : { value: { links: [] } };
    const hidden = everywhere.value?.links.filter((link) => !link.weak).length;
    if (hidden === 0 || everywhere.error) return h("p.aside", "No other video goes with this moment.");
    return (
      hidden &&
      h(
        "p.aside",
        `The filters hide ${counted(hidden, "link")}. `,
        h("a", { href: address(NO_FILTERS) }, "Remove the filters"),
      )
    );
  }

  return ({ details, time }) => {
    moveAnchor(details, time);
    const entry = linksWithin(details.id, state());
    const links = latest(entry)?.links;
    const trail = [...state().getAll("trail"), stepKey({ video_id: details.id, time, title: details.title })].slice(
      -LONGEST_TRAIL,
    );
    const list = (some) =>
      h(
        "ul.grid",
        some.map((link) =>
          card(link, { key: keyOf(link), href: watchAddress(link, { trail }), tools: [binButton(link)] }),
        ),
      );
    const [related, weak] = [false, true].map((isWeak) => links?.filter((link) => link.weak === isWeak));
    return h(
      "aside.links",
      { "aria-label": "Links", mounted: (element) => (panel = element) },
      h("h2", "Links from here"),
      entry.error
        ? failure(entry)
        : !links
          ? h("ul.grid", placeholders(3))
          : [
              related.length ? list(related) : none(details.id),
              weak.length && h("details.poor", h("summary", "Only loosely related"), list(weak)),
            ],
    );
  };
});
