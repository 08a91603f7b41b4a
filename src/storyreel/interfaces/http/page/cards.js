// A moment as a card, which plays while the pointer rests on it.
import { watchAddress } from "./address.js";
import { picture, player, playFrom } from "./player.js";
import { act, h } from "./view.js";
import { highlighted, stretch } from "./words.js";

const RESTING_MILLISECONDS = 300;

let previewed = null;
let resting = 0;

// A bin's clips are made anew at each change.
const identity = (moment) => moment.id ?? moment;

export const isPreviewed = (moment) => previewed === identity(moment);

function preview(moment, { pointerType }) {
  clearTimeout(resting);
  previewed = null;
  if (!moment?.thumbnail_url || pointerType !== "mouse") return;
  resting = setTimeout(() => act(() => (previewed = identity(moment))), RESTING_MILLISECONDS);
}

addEventListener("popstate", () => preview(null, {}));

function looping({ video_id, start, end }) {
  function tick(video) {
    if (video.currentTime >= end || video.ended) playFrom(video, start);
  }

  return player({ video_id, start, isPlaying: true, isGlimpse: true, tick });
}

export function frame(moment) {
  return h(
    "div.frame",
    { onpointerenter: (event) => preview(moment, event), onpointerleave: (event) => preview(null, event) },
    moment.gap && !moment.thumbnail_url ? h("span.sound", "Missing") : picture(moment.thumbnail_url),
    isPreviewed(moment) && looping(moment),
    h("span.time", stretch(moment)),
  );
}

export function card(moment, { href = watchAddress(moment), tools, why = true, ...props } = {}) {
  const facts = [moment.date, moment.language, moment.rights].filter(Boolean).join(" · ");
  const marked = (text) => highlighted(text, moment.matched, { fromMatch: true });
  return h(
    moment.weak ? "li.card.weak" : "li.card",
    props,
    h(
      "a",
      { href, draggable: "false" },
      frame(moment),
      h(
        "div.about",
        h("h3", { dir: "auto", title: moment.path }, highlighted(moment.title, moment.matched)),
        moment.words && h("p.words", { dir: "auto" }, marked(moment.words)),
        moment.on_screen && h("p.words.written", { dir: "auto", title: "On screen" }, marked(moment.on_screen)),
        facts && h("p.facts", { dir: "auto" }, facts),
        moment.adds && h("p.adds", { dir: "auto", title: moment.adds }, `Adds ${moment.adds}`),
        why &&
          h(
            "p.why",
            moment.why.map((reason) => h("span", reason)),
          ),
      ),
    ),
    tools && h("div.tools", tools),
  );
}
