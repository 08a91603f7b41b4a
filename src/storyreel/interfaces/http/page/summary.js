// The summary that the URL describes, and the edits to it. Until it is edited it is chosen by the service, from
// `length`, `pin`, `drop` and `order`. Once `edited`, its exact moments are `cut`.
import { keyOf, note, only, placeAt, state } from "./address.js";
import { answer } from "./answers.js";
import { ask, placeOf } from "./api.js";
import { keepEdit, newEditName } from "./edits.js";
import { toast } from "./overlays.js";
import { scope, searchOf } from "./scope.js";

export const USUAL_LENGTH = 8;
export const MOST_MOMENTS = 200;

const overlap = (one, other) => one.video_id === other.video_id && one.start < other.end && other.start < one.end;
const pins = () => state().getAll("pin").map(placeAt).filter(Boolean);
const pinsBut = (moment) =>
  pins()
    .filter((pin) => !overlap(pin, moment))
    .map(keyOf);

export const isPinned = (moment) => pins().some((pin) => overlap(pin, moment));

export function lengthOfSummary(route = state()) {
  const length = Number(route.get("length") ?? USUAL_LENGTH);
  return Number.isInteger(length) && length >= 1 && length <= MOST_MOMENTS ? length : null;
}

// A link may have been cut off, or come from another archive. What can be used of it is.
async function momentsAt(keys) {
  const places = keys.map(placeAt).filter(Boolean);
  const found = places.length
    ? await ask("moments", { moments: places, skip_missing: true })
    : { moments: [], notices: [] };
  return {
    ...found,
    notices: [
      ...(places.length < keys.length ? ["Part of this link is cut off, so a moment is left out."] : []),
      ...found.notices,
    ],
  };
}

async function chosen(route) {
  if (!route.get("q")) return { moments: [], notices: [] };
  const lists = await Promise.all(["pin", "drop", "order"].map((name) => momentsAt(route.getAll(name))));
  const [pin, exclude, order] = lists.map((list) => list.moments.map(placeOf));
  const length = Math.max(lengthOfSummary(route) ?? USUAL_LENGTH, pin.length);
  const summary = await ask("summary", { q: route.get("q"), length, pin, exclude, order, ...scope(route) });
  return { ...summary, notices: [...new Set(lists.flatMap((list) => list.notices)), ...summary.notices] };
}

const cutAnswer = (keys, find = () => momentsAt(keys)) => answer(["cut", keys], find);

export function summaryNow(route = state()) {
  if (route.has("edited")) return cutAnswer(route.getAll("cut"));
  return answer(["summary", searchOf(route), only(["length", "pin", "drop", "order"], route)], () => chosen(route));
}

// Every action waits for the summary that the URL describes, and so never acts on one that is on its way out.
export async function withSummary(action) {
  const search = JSON.stringify(searchOf());
  while (search === JSON.stringify(searchOf())) {
    const entry = summaryNow();
    const { moments } = await entry.settled();
    if (entry === summaryNow()) return action(moments);
  }
}

function noteEdit(changes) {
  note({ edit: state().get("edit") ?? newEditName(), ...changes });
  keepEdit();
}

// What a moment adds held only for the order that was given.
function cutTo(moments, changes, { areWhole = true } = {}) {
  const cut = moments.map(keyOf);
  if (areWhole) cutAnswer(cut, () => ({ moments: moments.map((moment) => ({ ...moment, adds: "" })), notices: [] }));
  noteEdit({ edited: 1, cut, order: null, ...changes });
}

export function resize(length) {
  const changes = { length, edited: null, cut: null, ...(state().has("edited") && { order: state().getAll("cut") }) };
  if (state().has("edit")) noteEdit(changes);
  else note(changes);
}

export const move = (moment, target) =>
  withSummary((moments) => {
    const [from, to] = [moment, target].map((wanted) => moments.findIndex((each) => overlap(each, wanted)));
    if (from >= 0 && to >= 0) cutTo(moments.toSpliced(from, 1).toSpliced(to, 0, moments[from]));
  });

export const remove = (moment) =>
  withSummary((moments) =>
    cutTo(
      moments.filter((each) => !overlap(each, moment)),
      { pin: pinsBut(moment), drop: [...state().getAll("drop"), keyOf(moment)] },
    ),
  );

export const togglePin = (moment) =>
  withSummary((moments) => {
    const own = moments.find((each) => overlap(each, moment));
    const pin = isPinned(moment) ? pinsBut(moment) : [...pinsBut(moment), keyOf(own ?? moment)];
    if (own) cutTo(moments, { pin });
    else noteEdit({ pin }); // A new length has just left it out, and the pin brings it back.
  });

export const addToSummary = (moment) =>
  withSummary((moments) => {
    const touched = moments.filter((each) => overlap(each, moment));
    const all = [moment, ...touched];
    if (touched.some((each) => each.start <= moment.start && moment.end <= each.end))
      return toast("That is already in the summary.");
    const joined = {
      ...moment,
      start: Math.min(...all.map((each) => each.start)),
      end: Math.max(...all.map((each) => each.end)),
    };
    const place = touched.length ? moments.indexOf(touched[0]) : moments.length;
    const others = moments.filter((each) => !touched.includes(each));
    cutTo(
      others.toSpliced(place, 0, joined),
      { pin: [...pinsBut(joined), keyOf(joined)] },
      { areWhole: !touched.length },
    );
    toast(
      touched.length
        ? `Merged with moment ${place + 1} of the summary, and pinned.`
        : "Added to the summary, and pinned.",
    );
  });
