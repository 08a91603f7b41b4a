// The URL is the page's state: the query, the filters, the edited summary, the video, the trail and the bin.
import { redraw } from "./view.js";

export const state = () => new URLSearchParams(location.search);

// A URL with some parameters changed. A list gives several values, and nothing takes one out.
export function address(changes, from = state()) {
  const parameters = new URLSearchParams(from);
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const each of [value].flat()) if (each != null && each !== "") parameters.append(name, each);
  }
  return `/?${parameters}`.replace(/\?$/, "");
}

export const freshAddress = (parameters) => address(parameters, "");

export const only = (names, route = state()) => Object.fromEntries(names.map((name) => [name, route.getAll(name)]));

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new Event("popstate"));
}

// For a change within a view, which Back should not step through.
export function note(changes) {
  history.replaceState(null, "", address(changes));
  redraw();
}

export const watchAddress = (moment, changes) =>
  address({ v: moment.video_id, t: moment.start, find: null, ...changes });

// A moment of the edited summary, as the URL holds it. A key that is cut off gives nothing.
const KEY = /^([0-9a-f]{32})_([\d.]+)_([\d.]+)_([\d.]+)(_weak)?$/;

export const keyOf = ({ video_id, start, end, time, weak }) =>
  `${video_id}_${start}_${end}_${time}${weak ? "_weak" : ""}`;

export function placeAt(key) {
  const [, video_id, ...parts] = key.match(KEY) ?? [];
  const [start, end, time] = parts.map(Number);
  return start < end && time >= 0 ? { video_id, start, end, time, weak: Boolean(parts[3]) } : null;
}

// A step of the trail, likewise.
const STEP = /^(?<video_id>[^_]+)_(?<time>[\d.]*)_(?<title>.*)$/s;
const STEP_TITLE_CHARACTERS = 40;

export const stepKey = ({ video_id, time, title }) =>
  `${video_id}_${time.toFixed(1)}_${[...title].slice(0, STEP_TITLE_CHARACTERS).join("")}`;

export const stepAt = (key) => key.match(STEP)?.groups;
