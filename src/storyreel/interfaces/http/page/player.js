// Plays any video: the file itself if browsers can, and otherwise through previews.
import { asked } from "./answers.js";
import { feed } from "./pieces.js";
import { act, h, part, redraw } from "./view.js";
import { sentence } from "./words.js";

// Browsers round the playhead, so a seek aims just past a start.
const SEEK_PAST_SECONDS = 0.001;

export const picture = (url) =>
  url ? h("img", { src: url, alt: "", loading: "lazy", draggable: "false" }) : h("span.sound", "Sound only");

export const standIn = (poster, cause, retry) => [
  poster && picture(poster),
  h(
    "p.overlay",
    { role: "alert" },
    h("strong", "This video cannot be played"),
    sentence(cause),
    retry && h("button", { onclick: retry }, "Try again"),
  ),
];

export function seek(video, time) {
  if (video) video.currentTime = time + SEEK_PAST_SECONDS;
}

// Playing fails harmlessly if something pauses it first.
export function playFrom(video, time) {
  seek(video, time);
  video?.play().catch(() => {});
}

// `tick(video)` is called at every frame while it plays, and when it has moved or stopped. `ready` gets the element,
// and later null. It plays or pauses when `isPlaying` changes. `blocked` hears that the browser wants a tap first,
// and `failed` that it cannot play. A glimpse is silent, and shows no fault.
export const player = part(() => {
  let props;
  let fault = null;
  let reached = null;
  let wasPlaying = false;

  function attach(video, playback, signal) {
    const fail = (error) => signal.aborted || act(() => (fault = error));
    const preview = () => feed(video, playback, reached, signal).catch(fail);
    let isDirect = playback.plays_in_browsers;
    let isPlaced = false;
    reached ??= props.start;

    function place() {
      if (reached) seek(video, reached);
      isPlaced = true;
    }

    function tick() {
      if (!isPlaced || !video.readyState) return; // Its time is still 0.
      reached = video.currentTime;
      props.tick?.(video);
    }

    video.addEventListener(
      "error",
      () => {
        if (!isDirect) return fail(new Error("This browser cannot play the preview."));
        isDirect = isPlaced = wasPlaying = false;
        preview();
        redraw();
      },
      { signal },
    );
    video.addEventListener("loadedmetadata", place, { signal });
    for (const name of ["timeupdate", "ended", "pause"]) video.addEventListener(name, tick, { signal }); // A hidden tab draws no frames.
    signal.addEventListener("abort", () => {
      video.removeAttribute("src");
      video.load();
      wasPlaying = false;
      props.ready?.(null);
    });
    if (isDirect) Object.assign(video, { src: playback.media_url, currentTime: reached });
    else preview();
    props.ready?.(video);
    (function everyFrame() {
      if (!video.paused) tick();
      if (!signal.aborted) requestAnimationFrame(everyFrame);
    })();
  }

  function obey(video) {
    if (Boolean(props.isPlaying) === wasPlaying) return;
    wasPlaying = !wasPlaying;
    if (wasPlaying) video.play().catch((error) => error.name === "NotAllowedError" && props.blocked?.());
    else video.pause();
  }

  return (given) => {
    const { video_id, title, poster, isGlimpse, controls, hidden } = (props = given);
    const entry = asked(`videos/${video_id}/playback`);
    const playback = entry.value;
    const cause = (entry.error ?? fault)?.message ?? playback?.offline;
    const retry = () => {
      fault = null;
      entry.retry();
    };
    return h(
      isGlimpse ? "div.glimpse" : "div.stage",
      { hidden, drawn: () => cause && props.failed?.() },
      cause
        ? !isGlimpse && standIn(poster, cause, retry)
        : playback &&
            h("video", {
              playsinline: true,
              preload: "auto",
              controls,
              muted: Boolean(isGlimpse),
              "aria-label": title,
              mounted: (video, signal) => attach(video, playback, signal),
              drawn: obey,
            }),
    );
  };
});
