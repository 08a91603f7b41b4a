// What stands around a video: the trail that led to it, and its facts.
import { address, state, stepAt } from "./address.js";
import { isFiltered } from "./scope.js";
import { h } from "./view.js";
import { clock } from "./words.js";

function origin(route) {
  const query = route.get("q") ?? (route.has("still") ? "the still" : null);
  const back = (text, changes) =>
    h("a", { href: address({ v: null, t: null, trail: null, find: null, ...changes }) }, `← ${text}`);
  if (route.has("bin")) return back("The bin");
  if (query) return back(`Results for “${query}”`);
  return isFiltered(route) || route.has("view") ? back("Videos") : back("Archive", { view: "archive" });
}

export function trail() {
  const steps = state().getAll("trail");
  const link = ({ video_id, time, title }, number) =>
    h(
      "a",
      { href: address({ v: video_id, t: time, trail: steps.slice(0, number) }), dir: "auto" },
      `${title} at ${clock(Number(time))}`,
    );
  return h(
    "nav.trail",
    { "aria-label": "Trail" },
    origin(state()),
    steps.map(stepAt).map((step, number) => step && link(step, number)),
  );
}

export function facts({ metadata, duration, width, height, frame_rate, timecode, path, cause, offline }) {
  const [frames, seconds = 1] = frame_rate.split("/");
  const rate = frames && `${+(frames / seconds).toFixed(2)} frames/s`;
  const brief = [
    metadata.date,
    clock(duration),
    width && `${width}×${height}`,
    rate,
    timecode && `timecode ${timecode}`,
    metadata.id,
    metadata.rights,
  ];
  return [
    h("p.aside", brief.filter(Boolean).join(" · "), h("br"), path),
    cause && !offline && h("p.notice", cause),
    metadata.description && h("p.description", { dir: "auto" }, metadata.description),
    metadata.tags.length &&
      h(
        "p.why",
        metadata.tags.map((tag) => h("span", tag)),
      ),
  ];
}
