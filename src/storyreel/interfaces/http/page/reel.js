// Plays a list of moments straight through. The next one loads, out of sight, while this one plays.
import { openDialog } from "./overlays.js";
import { player, standIn } from "./player.js";
import { act, h } from "./view.js";
import { clock } from "./words.js";

const GAP_MILLISECONDS = 2000;
const FRAME_SECONDS = 0.04;
const MOST_BARS = 60;

export const playReel = (moments) =>
  openDialog("dialog.reel", "The reel", (close, signal) => {
    let current = 0;
    let showing = 0;
    let played = 0;
    let isPaused = false;
    let isOver = false;
    let skipping = 0;
    for (const video of document.querySelectorAll("main video")) video.pause();

    // Only the next moment is loaded and waits at its start.
    function show(number) {
      if (!moments[number]) return;
      clearTimeout(skipping);
      if (number !== current + 1) showing += 1;
      current = number;
      played = skipping = 0;
      isPaused = isOver = false;
    }

    const advance = () => (current + 1 < moments.length ? show(current + 1) : (isOver = true));
    const skipSoon = () => (skipping ||= setTimeout(() => act(advance), GAP_MILLISECONDS));

    function follow({ currentTime, ended }) {
      const { start, end } = moments[current];
      played = Math.max(currentTime - start, 0) / (end - start);
      if (ended || currentTime >= end - FRAME_SECONDS) advance();
    }

    function take(number) {
      const moment = moments[number];
      const isCurrent = number === current;
      const key = `${showing} ${number}`;
      if (!moment) return null;
      if (moment.gap)
        return isCurrent && h("div.stage", { key, mounted: skipSoon }, standIn(moment.thumbnail_url, moment.gap));
      return player({
        key,
        video_id: moment.video_id,
        start: moment.start,
        title: moment.title,
        poster: moment.thumbnail_url,
        hidden: !isCurrent,
        isPlaying: isCurrent && !isPaused && !isOver,
        tick: (video) => number === current && !isOver && act(follow, video),
        blocked: () => act(() => (isPaused = true)),
        failed: isCurrent ? skipSoon : null,
      });
    }

    function bar(number) {
      const { start, end, title } = moments[number];
      const share = number < current || isOver ? 1 : number === current ? played : 0;
      return h(
        "button",
        {
          key: number,
          onclick: () => show(number),
          "aria-label": `Moment ${number + 1}: ${title}`,
          style: `flex-grow: ${end - start}`,
        },
        h("i", { style: `width: ${100 * share}%` }),
      );
    }

    const steps = { ArrowLeft: -1, ArrowRight: 1 };
    addEventListener("keydown", ({ key }) => steps[key] && act(show, current + steps[key]), { signal });
    signal.addEventListener("abort", () => clearTimeout(skipping));

    return () => {
      const { title, start, words, note } = moments[current];
      const first = current - (current % MOST_BARS);
      return [
        [take(current), take(current + 1)],
        h(
          "div.bars",
          moments.slice(first, first + MOST_BARS).map((_, number) => bar(first + number)),
        ),
        h(
          "div.controls",
          h(
            "div.caption",
            { "aria-live": "polite" },
            h("strong", { dir: "auto" }, `${current + 1}/${moments.length} · ${title} · ${clock(start)}`),
            h("span", { dir: "auto" }, note || words),
          ),
          h(
            "button",
            { autofocus: true, onclick: () => (isOver ? show(0) : (isPaused = !isPaused)) },
            isOver ? "Play again" : isPaused ? "Play" : "Pause",
          ),
          h("button", { onclick: close }, "Close"),
        ),
      ];
    };
  });
