// The panel that offers the values which exist, and the chips for those that are chosen.
import { address, freshAddress, go, state } from "./address.js";
import { answer, steady } from "./answers.js";
import { ask } from "./api.js";
import { chips, filters, folderName, languageName, NO_FILTERS, searchOf, TRACKS, valuesOf } from "./scope.js";
import { h, part } from "./view.js";
import { submitting, tool } from "./widgets.js";
import { folded, sentence } from "./words.js";

const OFFERED = 8, MOST_ALIKE = 100, MOST_FIELDS = 6;
const TYPED = ["from", "to", "shortest", "longest", "in", "without"];

const terms = (text) => text.split(/[;,]/).map((term) => term.trim()).filter(Boolean);

export const facetsOf = (containing = "", route = state()) =>
  answer(["facets", containing, searchOf(route)], () => ask("facets", { containing, limit: OFFERED, ...filters(route) }));

// Whatever is in the search box goes along, as it would on Enter.
const narrow = (changes) => go(freshAddress({ ...searchOf(), q: document.querySelector("[name=q]").value.trim(), ...changes }));

// The values that typed text stands for. A folder may go by its last name, and commas may part several.
async function valuesNamed(kind, text) {
  async function named(term) {
    const offered = (await ask("facets", { containing: term, limit: MOST_ALIKE }))[kind].map((each) => each.value);
    const plain = (name) => folded(name).replaceAll("\\", "/").replace(/^\/|\/$/g, "");
    return offered.filter((value) => plain(value) === plain(term) || (kind === "folders" && plain(value).endsWith(`/${plain(term)}`)));
  }
  if (!text.trim()) return [];
  const whole = await named(text.trim());
  return whole.length ? whole : (await Promise.all(terms(text).map(async (term) => {
    const values = await named(term);
    if (values.length || /^([/~\\]|[A-Za-z]:)/.test(term)) return values.length ? values : term;
    throw new Error(`None of the archive’s ${kind} is called “${term}”.`);
  }))).flat();
}

export const filterPanel = part(() => {
  const typed = { folders: "", tags: "", fields: "" };
  const latest = { folders: steady(), tags: steady(), fields: steady(), all: steady() };
  const offeredFor = (kind) => latest[kind](facetsOf(terms(typed[kind] ?? "").at(-1)));
  const withTags = (tags) => [...new Set([...valuesOf("tags"), ...tags])].join("; ");

  async function apply(boxes) {
    const [folders, tags] = await Promise.all(["folders", "tags"].map((kind) => valuesNamed(kind, typed[kind])));
    const plain = Object.fromEntries(TYPED.map((name) => [name, boxes[name].value.trim()]));
    narrow({ ...plain, tags: withTags(tags), ...(folders.length && { folder: folders }) });
  }

  function withField(name, value) {
    const others = valuesOf("field").map((field, number) => [field, valuesOf("value")[number]]).filter(([field]) => field !== name);
    return { field: [...others.map(([field]) => field), name], value: [...others.map(([, held]) => held), value] };
  }

  const choices = (values = [], changes, label = String) => h("ul.choices", {}, values.map(({ value, videos }) =>
    h("li", {}, h("button", { type: "button", title: value, onclick: () => narrow(changes(value)) },
      h("span", { dir: "auto" }, label(value)), " ", h("small", {}, videos.toLocaleString("en"))))));
  const group = (heading, list) => h("div", {}, h("h3", {}, heading), list);
  const finder = (label, kind) => h("label", {}, label, h("input", { placeholder: "Type to find", autocomplete: "off", oninput: ({ target }) => (typed[kind] = target.value) }));
  const box = (label, name, more) => h("label", {}, label, h("input", { name, value: state().get(name), ...more }));

  return () => {
    const all = offeredFor("all"), fields = Object.entries(offeredFor("fields")?.fields ?? {});
    const seconds = { type: "number", min: 0, step: "any" };
    return h("form.filters", { id: "filters", onsubmit: submitting(apply) },
      h("div.offers", {},
        h("div", {}, finder("Folder", "folders"), choices(offeredFor("folders")?.folders, (folder) => ({ folder }), folderName)),
        h("div", {}, finder("Tags", "tags"), choices(offeredFor("tags")?.tags, (tag) => ({ tags: withTags([tag]) }))),
        all?.languages.length && group("Language", choices(all.languages, (language) => ({ language }), languageName)),
        all?.years.length && group("Year", choices(all.years, (year) => ({ from: year, to: year }))),
        h("div.fields", {}, finder("Rights and other fields", "fields"), fields.slice(0, MOST_FIELDS).map(([name, values]) =>
          group(sentence(name), choices(values, (value) => withField(name, value)))))),
      h("div.boxes", {},
        box("From", "from", { placeholder: "1969-07" }), box("To", "to", { placeholder: "2024" }),
        box("Shortest, in seconds", "shortest", seconds), box("Longest, in seconds", "longest", seconds),
        h("label", {}, "Look in", h("select", { name: "in", value: state().get("in") ?? "" },
          Object.entries({ "": "Everything", ...TRACKS }).map(([value, name]) => h("option", { value }, name)))),
        box("Without", "without", { maxlength: 2000, placeholder: "a crowd" }),
        h("div.actions", {}, h("button", { type: "button", onclick: () => narrow(NO_FILTERS) }, "Clear"), h("button.main", {}, "Apply"))));
  };
});

// A video that is open stays open.
export function filterChips() {
  const remove = (removal) => go(state().has("v") ? address(removal) : freshAddress({ ...searchOf(), ...removal }));
  return chips().length && h("ul.chips", { "aria-label": "Filters in use" }, chips().map(({ label, removal }) =>
    h("li", {}, tool([h("span", { dir: "auto" }, label), " ✕"], `Remove the filter ${label}`, () => remove(removal)))));
}
