// The view of one video: the player and its shots, the words beside it, and the links from the current moment.
import { note, state } from "./address.js";
import { asked } from "./answers.js";
import { ask } from "./api.js";
import { addToBin, canSaveBins } from "./bins.js";
import { exportMoments } from "./export.js";
import { follower, indexAt } from "./follower.js";
import { linksPanel } from "./links.js";
import { matchBar, matchesIn } from "./match_bar.js";
import { picture, player, playFrom } from "./player.js";
import { selectedStretch } from "./transcript.js";
import { facts, trail } from "./video_facts.js";
import { act, h, memo, part, redraw } from "./view.js";
import { blank, failure, shortcuts, tool } from "./widgets.js";
import { clock, fineClock, stretch } from "./words.js";
import { wordsBeside } from "./words_beside.js";

const DRAWINGS_A_SECOND = 15;

export function watchView({ key }) {
  const id = state().get("v");
  const entry = /^[0-9a-f]{32}$/.test(id) && asked(`videos/${id}`);
  if (entry.value) document.title = `${entry.value.title} · storyreel`;
  return h(
    "div",
    { key },
    trail(),
    !entry
      ? blank("This link is cut off", h("p", "It does not have the whole of the video’s id."))
      : entry.error
        ? failure(entry)
        : entry.value
          ? watching({ details: entry.value })
          : h("div.watch", h("div.stage.waiting")),
  );
}

function shotStrip(strip, time, seek) {
  const reached = Math.max(indexAt(strip, time), 0);
  const row = (shot, isCurrent) => {
    const frame = h("span.frame", picture(shot.thumbnail_url), h("span.time", clock(shot.start)));
    return h(
      "li",
      h("button", { tabindex: isCurrent ? 0 : -1, "aria-current": isCurrent, onclick: () => seek(shot.start) }, frame),
    );
  };
  const rows = strip.map((shot, number) => memo([shot, number === reached], () => row(shot, number === reached)));
  return rows.length && follower({ selector: "ol.shots", label: "Shots", reached, rows });
}

const watching = part((signal) => {
  let details;
  let video = null;
  let time = null;
  let marks = null;

  function moveTo(now, isStopped) {
    const crosses = (perSecond) => isStopped || Math.floor(now * perSecond) !== Math.floor(time * perSecond);
    if (signal.aborted) return;
    if (crosses(1)) note({ t: +now.toFixed(2) }); // Safari limits how often a page may change its URL.
    if (crosses(DRAWINGS_A_SECOND)) redraw();
    time = now;
  }

  function jumpTo(start) {
    playFrom(video, start);
    moveTo(start, true);
  }

  const markIn = () => (marks = { start: time, end: marks?.end > time ? marks.end : details.duration });
  const markOut = () => time > 0 && (marks = { start: marks?.start < time ? marks.start : 0, end: time });

  // The selection, or else the shot, or in a recording of sound the sentence.
  const place = () => ({
    video_id: details.id,
    ...(marks ?? (details.width ? details.shots[indexAt(details.shots, time)] : null) ?? { start: time }),
  });
  const exportPlace = async () => exportMoments((await ask("moments", { moments: [place()] })).moments, details.title);

  function clearMarks() {
    marks = null;
    getSelection().removeAllRanges();
  }

  const keepPlace = () => canSaveBins() && addToBin([place()]).then(clearMarks);

  shortcuts({ i: markIn, o: markOut, b: keepPlace, escape: clearMarks }, signal);
  document.addEventListener("selectionchange", () => act(() => (marks = selectedStretch() ?? marks)), { signal });

  function cutting() {
    const what = marks ? "the selection" : details.width ? "this shot" : "this part";
    return h(
      "div.actions",
      marks && tool([stretch(marks, fineClock), " ✕"], "Clear the selection", clearMarks),
      h("button", { onclick: markIn, title: "Start a selection here" }, "In ", h("kbd", "I")),
      h("button", { onclick: markOut, title: "End it here" }, "Out ", h("kbd", "O")),
      h("button", { onclick: exportPlace }, `Export ${what}`),
      canSaveBins() && h("button.main", { onclick: keepPlace, title: "Press B" }, `Add ${what} to the bin`),
    );
  }

  return (given) => {
    ({ details } = given);
    time ??= Math.min(Math.max(Number(state().get("t")) || 0, 0), details.duration);
    const matches = matchesIn(details.id, state());
    const poster = details.strip[Math.max(indexAt(details.strip, time), 0)]?.thumbnail_url;
    const ready = (element) => (video = element)?.focus({ preventScroll: true });
    return h(
      "div.watch",
      h(
        "div.viewer",
        player({
          video_id: details.id,
          start: time,
          title: details.title,
          poster,
          controls: true,
          isPlaying: true,
          ready,
          tick: (now) => moveTo(now.currentTime, now.paused),
        }),
        matchBar({ duration: details.duration, time, matches, marks, seek: jumpTo }),
        shotStrip(details.strip, time, jumpTo),
        h("div.heading", h("h1", { dir: "auto" }, details.title), cutting()),
      ),
      wordsBeside({ details, time, matches, marks, seek: jumpTo }),
      linksPanel({ details, time }),
      h("div.facts-of-video", facts(details)),
    );
  };
});
