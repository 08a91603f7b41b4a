// The panel that offers the values which exist, and the chips for those that are chosen.
import { address, freshAddress, go, state } from "./address.js";
import { answer, steady } from "./answers.js";
import { ask } from "./api.js";
import { chips, fieldsOf, filters, folderName, languageName, NO_FILTERS, searchOf, TRACKS, valuesOf } from "./scope.js";
import { h, part } from "./view.js";
import { submitting, tool } from "./widgets.js";
import { folded, sentence } from "./words.js";

const OFFERED = 8;
const MOST_ALIKE = 100;
const MOST_FIELDS = 6;
const WHOLE_PATH = /^([/~\\]|[A-Za-z]:)/;
const TYPED = ["from", "to", "shortest", "longest", "in", "without"];

const terms = (text) =>
  text
    .split(/[;,]/)
    .map((term) => term.trim())
    .filter(Boolean);

export const facetsOf = (containing = "", route = state()) =>
  answer(["facets", containing, searchOf(route)], () =>
    ask("facets", { containing, limit: OFFERED, ...filters(route) }),
  );

// Whatever is in the search box goes along, as it would on Enter.
const narrow = (changes) =>
  go(freshAddress({ ...searchOf(), q: document.querySelector("[name=q]").value.trim(), ...changes }));

// The values that typed text stands for. A folder may go by its last name, and commas may part several.
async function valuesNamed(kind, text) {
  const plain = (name) =>
    `/${folded(name)
      .replaceAll("\\", "/")
      .replace(/^\/|\/$/g, "")}`;
  const fits = (value, term) =>
    kind === "folders" ? plain(value).endsWith(plain(term)) : plain(value) === plain(term);

  async function named(term) {
    const offered = (await ask("facets", { containing: term, limit: MOST_ALIKE }))[kind];
    return offered.map((each) => each.value).filter((value) => fits(value, term));
  }

  async function required(term) {
    const values = await named(term);
    if (!values.length && !WHOLE_PATH.test(term)) throw new Error(`None of the archive’s ${kind} is called “${term}”.`);
    return values.length ? values : [term];
  }

  const whole = text.trim() ? await named(text.trim()) : [];
  return whole.length ? whole : (await Promise.all(terms(text).map(required))).flat();
}

const withTags = (tags) => ({ tags: [...new Set([...valuesOf("tags"), ...tags])].join("; ") });

function withField(name, value) {
  const fields = new Map(fieldsOf(state())).set(name, value);
  return { field: [...fields.keys()], value: [...fields.values()] };
}

// `changes(value)` are those that choosing it makes to the URL.
function choices(values = [], changes, label = String) {
  const choice = ({ value, videos }) => {
    const props = { type: "button", title: value, onclick: () => narrow(changes(value)) };
    return h(
      "li",
      h("button", props, h("span", { dir: "auto" }, label(value)), " ", h("small", videos.toLocaleString("en"))),
    );
  };
  return h("ul.choices", values.map(choice));
}

const group = (heading, values, ...rest) => values?.length && h("div", h("h3", heading), choices(values, ...rest));

function boxes() {
  const box = (label, name, more) => h("label", label, h("input", { name, value: state().get(name), ...more }));
  const seconds = { type: "number", min: 0, step: "any" };
  const tracks = Object.entries({ "": "Everything", ...TRACKS }).map(([value, name]) => h("option", { value }, name));
  const clear = h("button", { type: "button", onclick: () => narrow(NO_FILTERS) }, "Clear");
  return h(
    "div.boxes",
    box("From", "from", { placeholder: "1969-07" }),
    box("To", "to", { placeholder: "2024" }),
    box("Shortest, in seconds", "shortest", seconds),
    box("Longest, in seconds", "longest", seconds),
    h("label", "Look in", h("select", { name: "in", value: state().get("in") ?? "" }, tracks)),
    box("Without", "without", { maxlength: 2000, placeholder: "a crowd" }),
    h("div.actions", clear, h("button.main", "Apply")),
  );
}

export const filterPanel = part(() => {
  const typed = { folders: "", tags: "", fields: "", all: "" };
  const latest = { folders: steady(), tags: steady(), fields: steady(), all: steady() };
  const offeredFor = (kind) => latest[kind](facetsOf(terms(typed[kind]).at(-1)));

  async function apply(inputs) {
    const [folders, tags] = await Promise.all(["folders", "tags"].map((kind) => valuesNamed(kind, typed[kind])));
    const plain = Object.fromEntries(TYPED.map((name) => [name, inputs[name].value.trim()]));
    narrow({ ...plain, ...withTags(tags), ...(folders.length && { folder: folders }) });
  }

  function finder(label, kind, list) {
    const oninput = ({ target }) => (typed[kind] = target.value);
    return h("div", h("label", label, h("input", { placeholder: "Type to find", autocomplete: "off", oninput })), list);
  }

  return () => {
    const folders = choices(offeredFor("folders")?.folders, (folder) => ({ folder }), folderName);
    const tags = choices(offeredFor("tags")?.tags, (tag) => withTags([tag]));
    const fields = Object.entries(offeredFor("fields")?.fields ?? {})
      .slice(0, MOST_FIELDS)
      .map(([name, values]) => group(sentence(name), values, (value) => withField(name, value)));
    const offers = [
      finder("Folder", "folders", folders),
      finder("Tags", "tags", tags),
      group("Language", offeredFor("all")?.languages, (language) => ({ language }), languageName),
      group("Year", offeredFor("all")?.years, (year) => ({ from: year, to: year })),
      finder("Rights and other fields", "fields", h("div.fields", fields)),
    ];
    return h("form.filters", { id: "filters", onsubmit: submitting(apply) }, h("div.offers", offers), boxes());
  };
});

// A video that is open stays open.
export function filterChips() {
  const remove = (removal) => go(state().has("v") ? address(removal) : freshAddress({ ...searchOf(), ...removal }));
  const chip = ({ label, removal }) =>
    h(
      "li",
      tool([h("span", { dir: "auto" }, label), " ✕"], `Remove the filter ${label}`, () => remove(removal)),
    );
  return chips().length && h("ul.chips", { "aria-label": "Filters in use" }, chips().map(chip));
}
