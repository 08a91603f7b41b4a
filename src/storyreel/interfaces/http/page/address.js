// The URL is the page's state: the query, the filters, the edited summary, the video and the trail.

export const FILTERS = ["from", "to", "tags", "folder", "shortest", "longest", "field", "value", "language", "in", "without", "only"];

export const state = () => new URLSearchParams(location.search);

// The current URL with some parameters changed. A list gives several values, and nothing takes one out.
export function address(changes, parameters = state()) {
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const each of [value].flat()) if (each != null && each !== "") parameters.append(name, each);
  }
  return `/?${parameters}`.replace(/\?$/, "");
}

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new Event("popstate"));
}

// For a change that the view already shows.
export const note = (changes) => history.replaceState(history.state, "", address(changes));

// A moment of the edited summary, as the URL holds it.
const KEY = /^(?<video_id>[^_]*)_(?<start>[^_]*)_(?<end>[^_]*)_(?<time>[^_]*)(?<weak>_weak)?$/;

export const keyOf = ({ video_id, start, end, time, weak }) => `${video_id}_${start}_${end}_${time}${weak ? "_weak" : ""}`;

export function placeAt(key) {
  const { video_id, start, end, time, weak } = key.match(KEY)?.groups ?? {};
  return { video_id, start: Number(start), end: Number(end), time: Number(time), weak: Boolean(weak) };
}

// A step of the trail, likewise.
const STEP = /^(?<video_id>[^_]+)_(?<time>[\d.]*)_(?<title>.*)$/s;
const STEP_TITLE_CHARACTERS = 40;

export const stepKey = ({ video_id, time, title }) => `${video_id}_${time.toFixed(1)}_${[...title].slice(0, STEP_TITLE_CHARACTERS).join("")}`;

export const stepAt = (key) => key.match(STEP)?.groups;

export const watchAddress = (moment, changes) => address({ view: null, v: moment.video_id, t: moment.start, ...changes });

const typed = () => Object.fromEntries(FILTERS.map((name) => [name, state().get(name)?.trim()]));
const listed = (text) => text && text.split(";").map((each) => each.trim()).filter(Boolean);
// A box that is left blank is no filter, and is not sent.
const filled = (given) => Object.fromEntries(Object.entries(given).filter(([, each]) => each !== undefined && each !== ""));

export function filters() {
  const { from, to, tags, folder, shortest, longest, field, value, language } = typed();
  if (Boolean(field) !== Boolean(value)) throw new Error("To filter by a field, give both the field and its value.");
  return filled({
    date_from: from,
    date_to: to,
    tags: listed(tags),
    language: listed(language),
    folder: folder && [folder],
    min_duration: shortest && Number(shortest),
    max_duration: longest && Number(longest),
    fields: field && { [field]: value },
  });
}

// The filters, and what narrows only a query.
export function scope() {
  const { in: track, without, only } = typed();
  return { ...filters(), ...filled({ tracks: track && [track], without, videos: only && [only] }) };
}
