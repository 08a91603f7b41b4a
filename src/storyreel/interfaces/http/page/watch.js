// The view of one video: the player and its shots, the words beside it, and the links from the current moment.
import { address, note, state, stepAt } from "./address.js";
import { asked } from "./answers.js";
import { ask } from "./api.js";
import { addToBin, canSaveBins } from "./bins.js";
import { exportMoments } from "./export.js";
import { follower, indexAt } from "./follower.js";
import { linksPanel } from "./links.js";
import { matchBar, matchesIn } from "./match_bar.js";
import { picture, player, seek } from "./player.js";
import { isFiltered } from "./scope.js";
import { linesWith, selectedStretch, timedLines } from "./transcript.js";
import { act, h, memo, part, redraw } from "./view.js";
import { blank, failure, shortcuts, submitting, tool } from "./widgets.js";
import { clock, fineClock, stretch } from "./words.js";

const DRAWINGS_A_SECOND = 15;

export function watchView({ key }) {
  const id = state().get("v"), entry = /^[0-9a-f]{32}$/.test(id) && asked(`videos/${id}`);
  if (entry.value) document.title = `${entry.value.title} · storyreel`;
  return h("div", { key }, trail(),
    !entry ? blank("This link is cut off", h("p", {}, "It does not have the whole of the video’s id."))
      : entry.error ? failure(entry) : entry.value ? watching({ details: entry.value }) : h("div.watch", {}, h("div.stage.waiting")));
}

function trail() {
  const route = state(), steps = route.getAll("trail"), query = route.get("q") ?? (route.has("still") ? "the still" : null);
  const back = (changes) => address({ v: null, t: null, trail: null, find: null, ...changes });
  const origin = route.has("bin") ? h("a", { href: back() }, "← The bin")
    : query ? h("a", { href: back() }, `← Results for “${query}”`)
      : isFiltered() || route.has("view") ? h("a", { href: back() }, "← Videos") : h("a", { href: back({ view: "archive" }) }, "← Archive");
  return h("nav.trail", { "aria-label": "Trail" }, origin, steps.map(stepAt).map((step, number) => step &&
    h("a", { href: address({ v: step.video_id, t: step.time, trail: steps.slice(0, number) }), dir: "auto" }, `${step.title} at ${clock(Number(step.time))}`)));
}

function facts({ metadata, duration, width, height, frame_rate, timecode, path, cause, offline }) {
  const [frames, seconds = 1] = frame_rate.split("/"), rate = frames && `${+(frames / seconds).toFixed(2)} frames/s`;
  const brief = [metadata.date, clock(duration), width && `${width}×${height}`, rate, timecode && `timecode ${timecode}`, metadata.id, metadata.rights];
  return [
    h("p.aside", {}, brief.filter(Boolean).join(" · "), h("br"), path),
    cause && !offline && h("p.notice", {}, cause),
    metadata.description && h("p.description", { dir: "auto" }, metadata.description),
    metadata.tags.length && h("p.why", {}, metadata.tags.map((tag) => h("span", {}, tag))),
  ];
}

const watching = part((signal) => {
  let details, video = null, time = null, marks = null, typed = "";

  function moveTo(now, isStopped) {
    const crosses = (perSecond) => isStopped || Math.floor(now * perSecond) !== Math.floor(time * perSecond);
    if (signal.aborted) return;
    if (crosses(1)) note({ t: +now.toFixed(2) }); // Safari limits how often a page may change its URL.
    if (crosses(DRAWINGS_A_SECOND)) redraw();
    time = now;
  }

  function playFrom(start) {
    seek(video, start);
    video?.play().catch(() => {});
    moveTo(start, true);
  }

  const markIn = () => (marks = { start: time, end: marks?.end > time ? marks.end : details.duration });
  const markOut = () => time > 0 && (marks = { start: marks?.start < time ? marks.start : 0, end: time });

  // The selection, or else the shot, or in a recording of sound the sentence.
  const place = () => ({ video_id: details.id, ...(marks ?? (details.width ? details.shots[indexAt(details.shots, time)] : null) ?? { start: time }) });
  const exportPlace = async () => exportMoments((await ask("moments", { moments: [place()] })).moments, details.title);
  const keepPlace = () => canSaveBins() && addToBin([place()]).then(() => ((marks = null), getSelection().removeAllRanges()));

  shortcuts({ i: markIn, o: markOut, b: keepPlace, escape: () => (marks = null) }, signal);
  document.addEventListener("selectionchange", () => act(() => (marks = selectedStretch() ?? marks)), { signal });

  function cutting() {
    const what = marks ? "the selection" : details.width ? "this shot" : "this part";
    return h("div.actions", {},
      marks && tool([stretch(marks, fineClock), " ✕"], "Clear the selection", () => (marks = null)),
      h("button", { onclick: markIn, title: "Start a selection here" }, "In ", h("kbd", {}, "I")),
      h("button", { onclick: markOut, title: "End it here" }, "Out ", h("kbd", {}, "O")),
      h("button", { onclick: exportPlace }, `Export ${what}`),
      canSaveBins() && h("button.main", { onclick: keepPlace, title: "Press B" }, `Add ${what} to the bin`));
  }

  function shots() {
    const reached = Math.max(indexAt(details.strip, time), 0);
    const rows = details.strip.map((shot, number) => memo(undefined, [shot, number === reached], () => h("li", {},
      h("button", { tabindex: number === reached ? 0 : -1, "aria-current": number === reached, onclick: () => playFrom(shot.start) },
        h("span.frame", {}, picture(shot.thumbnail_url), h("span.time", {}, clock(shot.start)))))));
    return rows.length && follower({ selector: "ol.shots", label: "Shots", reached, rows });
  }

  function words(matches) {
    const matched = [...(matches?.entry.value?.words ?? []), ...(typed.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])];
    const list = (selector, label, all, extra, more) => {
      const lines = linesWith(all, typed.replace(/["“”]/g, ""));
      return all.length && h(`section${selector}`, {}, h("div.heading", {}, h("h2", {}, label), typed && h("p", {}, `${lines.length} of ${all.length} lines`), extra),
        timedLines({ selector: "ol.timed", label, lines, time, matched, marks, seek: playFrom, ...more }));
    };
    const download = h("a.actions", { href: `/api/videos/${details.id}/transcript/srt`, download: true }, "Download");
    const oninput = ({ target }) => (typed = target.value.trim()) || note({ find: null });
    return h("div.words-beside", {},
      h("form", { onsubmit: submitting(() => note({ find: typed })) },
        h("input", { type: "search", maxlength: 2000, placeholder: "Find in this video", "aria-label": "Find in this video", oninput })),
      list(".transcript", "Transcript", details.transcript, download),
      list(".screen", "Text on screen", details.screen_text, null, { overlap: true }),
      !details.transcript.length && !details.screen_text.length && h("p.aside", {}, "Nothing is said or written in this video."));
  }

  return (given) => {
    ({ details } = given);
    time ??= Math.min(Math.max(Number(state().get("t")) || 0, 0), details.duration);
    const matches = matchesIn(details.id, state()), poster = details.strip[Math.max(indexAt(details.strip, time), 0)]?.thumbnail_url;
    const ready = (element) => (video = element)?.focus({ preventScroll: true });
    return h("div.watch", {},
      h("div.viewer", {},
        player({ video_id: details.id, start: time, title: details.title, poster, controls: true, isPlaying: true, ready, tick: (now) => moveTo(now.currentTime, now.paused) }),
        matchBar({ duration: details.duration, time, matches, marks, seek: playFrom }), shots(),
        h("div.heading", {}, h("h1", { dir: "auto" }, details.title), cutting())),
      words(matches), linksPanel({ details, time }), h("div.facts-of-video", {}, facts(details)));
  };
});
