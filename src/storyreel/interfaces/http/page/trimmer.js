// Plays one clip of a bin with some of its video around it, and moves its ends.
import { watchAddress } from "./address.js";
import { asked } from "./answers.js";
import { changeClip } from "./bin_clips.js";
import { canSaveBins } from "./bins.js";
import { player, playFrom, seek, standIn } from "./player.js";
import { act, h, part, redraw } from "./view.js";
import { shortcuts } from "./widgets.js";
import { fineClock, stretch } from "./words.js";

const MARGIN_SECONDS = 10;
const SHORTEST_SECONDS = 0.04;

export const trimmer = part((signal) => {
  let props;
  let video = null;
  let time = null;
  let dragged = {};
  let around = null;
  let stopsAt = Infinity;
  const duration = () => asked(`videos/${props.clip.video_id}/playback`).value?.duration ?? props.clip.end;

  // An end that passes the other takes it along.
  const trim = (end, to) =>
    changeClip(props.binId, props.clip, "trim", ({ clips }) => {
      const clip = clips.find(({ id }) => id === props.clip.id) ?? props.clip;
      const was = { start: clip.start, end: clip.end };
      const length = was.end - was.start;
      if (end === "start") return { was, start: to, end: to < was.end ? was.end : Math.min(to + length, duration()) };
      return { was, start: to > was.start ? was.start : Math.max(to - length, 0), end: to };
    });

  const mark = (end) => canSaveBins() && video && trim(end, video.currentTime);

  function tick({ currentTime }) {
    time = currentTime;
    if (time >= stopsAt) {
      stopsAt = Infinity;
      video.pause();
    }
    redraw();
  }

  function playClip() {
    playFrom(video, props.clip.start);
    stopsAt = props.clip.end;
  }

  function handle(end, label, ends) {
    const within = (to) =>
      end === "start" ? Math.min(to, ends.end - SHORTEST_SECONDS) : Math.max(to, ends.start + SHORTEST_SECONDS);
    const oninput = ({ target }) => {
      dragged[end] = within(Number(target.value));
      seek(video, dragged[end]);
    };
    const onchange = () => {
      const to = dragged[end];
      return to !== undefined && trim(end, to).finally(() => dragged[end] === to && delete dragged[end]);
    };
    return h("input", {
      type: "range",
      ...around,
      step: 0.01,
      "aria-label": label,
      "aria-valuetext": fineClock(ends[end]),
      disabled: !canSaveBins(),
      oninput,
      onchange,
      drawn: (input) => (input.value = ends[end]),
    });
  }

  // The scale holds still until an end reaches its edge.
  function keepInView({ start, end }) {
    const wanted = {
      min: Math.max(Math.floor(start - MARGIN_SECONDS), 0),
      max: Math.min(end + MARGIN_SECONDS, duration()),
    };
    const isTight =
      !around ||
      (start - around.min < 1 && wanted.min < around.min) ||
      (around.max - end < 1 && wanted.max > around.max);
    if (isTight) around = wanted;
  }

  shortcuts({ i: () => mark("start"), o: () => mark("end") }, signal);

  return (given) => {
    const { clip } = (props = given);
    const ends = { start: clip.start, end: clip.end, ...dragged };
    if (!clip.path) return h("div.trimmer", h("div.stage", standIn(null, clip.gap)));
    keepInView(clip);
    const share = (at) =>
      `${(100 * Math.min(Math.max((at - around.min) / (around.max - around.min), 0), 1)).toFixed(2)}%`;
    const marker = (end, text, key) =>
      canSaveBins() &&
      h("button", { disabled: !video, title: `Press ${key}`, onclick: () => mark(end) }, text, " ", h("kbd", key));
    return h(
      "div.trimmer",
      player({
        video_id: clip.video_id,
        start: clip.start,
        title: clip.title,
        poster: clip.thumbnail_url,
        controls: true,
        tick,
        ready: (element) => act(() => (video = element)),
      }),
      h(
        "div.range",
        h(
          "div.track",
          h("i.kept", { style: `left: ${share(ends.start)}; right: calc(100% - ${share(ends.end)})` }),
          h("i.playhead", { style: `left: ${share(time ?? clip.start)}` }),
        ),
        handle("start", "In", ends),
        handle("end", "Out", ends),
      ),
      h(
        "div.heading",
        h("p", `${stretch(ends, fineClock)} · ${(ends.end - ends.start).toFixed(1)} s`),
        h(
          "div.actions",
          marker("start", "Start here", "I"),
          marker("end", "End here", "O"),
          h("button", { disabled: !video, onclick: playClip }, "▶ This clip"),
        ),
      ),
      h("a", { href: watchAddress(clip) }, "Open the whole video, with its transcript"),
    );
  };
});
