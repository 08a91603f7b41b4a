// The filters in the URL: as the service takes them, and as chips.
import { only, state } from "./address.js";

export const FILTERS = [
  "from",
  "to",
  "tags",
  "folder",
  "shortest",
  "longest",
  "field",
  "value",
  "language",
  "in",
  "without",
  "only",
];
export const TRACKS = { pictures: "Pictures", speech: "Speech", screen: "Text on screen", metadata: "Metadata" };
export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, null]));

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });

export const languageName = (code) => (/^[a-z]{2,3}$/i.test(code) ? LANGUAGES.of(code) : code);

export const folderName = (path) => path.split(/[/\\]/).filter(Boolean).at(-1) ?? path;

// One that is left blank is no filter.
export function valuesOf(name, route = state()) {
  const isList = name === "tags" || name === "language";
  return route
    .getAll(name)
    .flatMap((text) => (isList ? text.split(";") : text))
    .map((text) => text.trim())
    .filter(Boolean);
}

export const isFiltered = (route = state()) => FILTERS.some((name) => valuesOf(name, route).length);

// What tells one search from another.
export const searchOf = (route = state()) => only(["q", "still", ...FILTERS], route);

export const fieldsOf = (route) =>
  valuesOf("field", route).map((name, number) => [name, valuesOf("value", route)[number]]);

const given = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined && value.length !== 0));

export function filters(route = state()) {
  const one = (name) => valuesOf(name, route)[0];
  const seconds = (name) => one(name) && Number(one(name));
  const fields = fieldsOf(route);
  if (fields.length !== valuesOf("value", route).length)
    throw new Error("To filter by a field, give both the field and its value.");
  return given({
    date_from: one("from"),
    date_to: one("to"),
    tags: valuesOf("tags", route),
    language: valuesOf("language", route),
    folder: valuesOf("folder", route),
    min_duration: seconds("shortest"),
    max_duration: seconds("longest"),
    fields: fields.length ? Object.fromEntries(fields) : undefined,
  });
}

// The filters, and what narrows only a query.
export const scope = (route = state()) => ({
  ...filters(route),
  ...given({ tracks: valuesOf("in", route), without: valuesOf("without", route)[0], videos: valuesOf("only", route) }),
});

const LABELS = {
  folder: (path) => `Folder: ${folderName(path)}`,
  tags: (tag) => `Tag: ${tag}`,
  language: languageName,
  from: (date) => `From ${date}`,
  to: (date) => `To ${date}`,
  shortest: (seconds) => `At least ${seconds} s`,
  longest: (seconds) => `At most ${seconds} s`,
  in: (track) => `In ${TRACKS[track]?.toLowerCase() ?? track}`,
  without: (text) => `Without ${text}`,
  only: () => "In one video",
};

// Each has its `label`, and the `removal` of it from the URL.
export function chips(route = state()) {
  const but = (name, number) => ({ [name]: valuesOf(name, route).toSpliced(number, 1) });
  return [
    ...Object.entries(LABELS).flatMap(([name, label]) =>
      valuesOf(name, route).map((value, number) => ({ label: label(value), removal: but(name, number) })),
    ),
    ...fieldsOf(route).map(([name, value], number) => ({
      label: `${name}: ${value ?? ""}`,
      removal: { ...but("field", number), ...but("value", number) },
    })),
  ];
}
