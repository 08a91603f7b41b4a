// A list that keeps the part being played in view. It is one tab stop, and arrow keys move within it.
import { h, part } from "./view.js";

const READING_MILLISECONDS = 4000;
// Browsers round the playhead, so a part begins just before its start.
export const EARLY_SECONDS = 0.02;

export const indexAt = (parts, time) => parts.findLastIndex((each) => each.start <= time + EARLY_SECONDS);

function step(event) {
  const item = event.target.closest("li");
  const next = { ArrowLeft: "previous", ArrowUp: "previous", ArrowRight: "next", ArrowDown: "next" }[event.key];
  if (!next || !item) return;
  event.preventDefault();
  item[`${next}ElementSibling`]?.querySelector("button").focus();
}

// `reached` is the number of the row to keep in view, whose button should be the tab stop.
export const follower = part(() => {
  let followed = null;
  let touched = -Infinity;
  const touch = () => (touched = performance.now());

  function follow(list, reached) {
    const row = list.children[reached];
    if (!row || row === followed || performance.now() - touched < READING_MILLISECONDS) return;
    const place = { left: row.offsetLeft - list.clientWidth / 3, top: row.offsetTop - list.clientHeight / 3 };
    list.scrollTo({ ...place, behavior: followed ? "auto" : "instant" });
    followed = row;
  }

  return ({ selector, label, reached, rows }) =>
    h(
      selector,
      {
        "aria-label": label,
        onkeydown: step,
        drawn: (list) => follow(list, reached),
        mounted: (list) =>
          ["wheel", "touchmove", "pointerdown", "keydown"].forEach((name) =>
            list.addEventListener(name, touch, { passive: true }),
          ),
      },
      rows,
    );
});
