// The summary, which the user can edit. Once edited, its exact list of moments is in the URL, as `cut`.
import { keyOf, note, placeAt, scope, state } from "./address.js";
import { ask } from "./api.js";
import { card } from "./cards.js";
import { clock, counted, fill, h, load, placeholders, toast } from "./dom.js";
import { exportMoments } from "./export.js";
import { playReel } from "./reel.js";

const USUAL_LENGTH = 8;
const MOST_MOMENTS = 200;

const isSame = (one, other) => one.video_id === other.video_id && one.start === other.start;

export function storyboard(signal) {
  const element = h("section.storyboard", { "aria-label": "Summary" });
  const listed = (name) => state().getAll(name);
  const places = (name) => listed(name).map(placeAt);
  const isPinned = (moment) => places("pin").some((place) => isSame(place, moment));
  const withoutPin = (moment) => listed("pin").filter((key) => !isSame(placeAt(key), moment));
  let moments = [], notices = [], guides = [], dragged = -1, loading = Promise.resolve();

  async function fetchSummary() {
    const q = state().get("q"), pin = places("pin"), exclude = places("drop");
    const length = Math.max(Number(state().get("length")) || USUAL_LENGTH, pin.length);
    if (state().has("edited")) return ask("moments", { moments: places("cut") }, signal);
    return q ? ask("summary", { q, length, pin, exclude, ...scope() }, signal) : { moments: [], notices: [] };
  }

  function refresh(focus) {
    loading = load(element, async () => {
      ({ moments, notices, guides = [] } = await fetchSummary());
      return contents();
    }).then(() => refocus(focus));
  }

  function refocus(label) {
    const controls = [...element.querySelectorAll("[aria-label]:not(:disabled)")];
    if (label) (controls.find((control) => control.ariaLabel === label) ?? controls[0])?.focus();
  }

  function edit(next, changes, focus) {
    moments = next.map((moment) => ({ ...moment, adds: "" })); // It held only for the order that was given.
    notices = [];
    note({ edited: 1, cut: moments.map(keyOf), ...changes });
    const scrolled = element.querySelector("ol")?.scrollLeft;
    fill(element, contents()).querySelector("ol")?.scrollTo(scrolled, 0);
    refocus(focus);
  }

  function move(from, to, focus) {
    if (moments[from]) edit(moments.toSpliced(from, 1).toSpliced(to, 0, moments[from]), {}, focus);
  }

  function item(moment, number) {
    const nth = number + 1, pinned = isPinned(moment);
    const tool = (text, label, onclick, more) => h("button", { "aria-label": label, title: label, onclick, ...more }, text);
    const pins = () => ({ pin: pinned ? withoutPin(moment) : [...listed("pin"), keyOf(moment)] });
    const drop = () => ({ pin: withoutPin(moment), drop: [...listed("drop"), keyOf(moment)] });
    const tools = [
      tool("←", `Move ${nth} earlier`, () => move(number, number - 1, `Move ${nth - 1} earlier`), { disabled: !number }),
      tool("→", `Move ${nth} later`, () => move(number, nth, `Move ${nth + 1} later`), { disabled: nth === moments.length }),
      tool(pinned ? "Pinned" : "Pin", `Pin ${nth}`, () => edit(moments, pins(), `Pin ${nth}`), { "aria-pressed": String(pinned) }),
      tool("✕", `Remove ${nth}`, () => edit(moments.toSpliced(number, 1), drop(), `Remove ${nth}`)),
    ];
    return Object.assign(card(moment, { tools, why: false }), {
      draggable: true,
      ondragstart: () => void (dragged = number),
      ondragend: () => void (dragged = -1),
      ondragover: (event) => void (dragged >= 0 && event.preventDefault()),
      ondrop: () => move(dragged, number),
    });
  }

  function resize(event) {
    if (!event.target.reportValidity()) return;
    note({ length: event.target.value, edited: null, cut: null });
    refresh("Length");
  }

  function contents() {
    const videos = new Set(moments.map((moment) => moment.video_id)).size;
    const seconds = moments.reduce((sum, moment) => sum + moment.end - moment.start, 0);
    const value = state().get("length") ?? USUAL_LENGTH;
    const length = h("input", { type: "number", min: 1, max: MOST_MOMENTS, value, "aria-label": "Length", onchange: resize });
    element.hidden = !moments.length && !state().has("edited");
    return [
      h("div.heading", {}, h("h2", {}, "Summary"),
        h("p", {}, `${counted(moments.length, "moment")} from ${counted(videos, "video")} · ${clock(Math.round(seconds))}`),
        h("div.actions", {}, state().get("q") && h("label.inline", {}, "Length", length),
          h("button", { onclick: () => exportMoments(moments), disabled: !moments.length }, "Export"),
          h("button.main", { onclick: () => playReel(moments), disabled: !moments.length }, "▶ Play reel"))),
      h("ol.strip", {}, moments.map(item)),
      notices.map((notice) => h("p.aside", {}, notice)),
      guides.length && h("p.aside", {}, "Guided by ", guides.map((guide) =>
        [guide.title, guide.creator, guide.licence].filter(Boolean).join(", ")).join("; ")),
    ];
  }

  async function add(moment) {
    await loading;
    if (moments.some((each) => isSame(each, moment))) return toast("That is already in the summary.");
    edit([...moments, moment], { pin: [...listed("pin"), keyOf(moment)] });
    toast("Added to the summary, and pinned.");
  }

  element.hidden = !state().get("q") && !state().has("edited");
  fill(element, h("div.heading", {}, h("h2", {}, "Summary")), h("ol.strip", {}, placeholders(4)));
  return { element, refresh, add };
}
