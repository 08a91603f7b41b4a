// The top of every view: the search box, the filters, the bin that is being filled, and edits that were left.
import { freshAddress, go, state } from "./address.js";
import { forgetAll } from "./answers.js";
import { binChooser } from "./bin_list.js";
import { leftEdits } from "./edits.js";
import { filterChips, filterPanel } from "./filters.js";
import { pageOf } from "./results.js";
import { chips, searchOf } from "./scope.js";
import { forgetScroll } from "./scrolling.js";
import { keepStill, stillAt } from "./stills.js";
import { act, h, part } from "./view.js";
import { shortcuts, submitting, tool } from "./widgets.js";

export const header = part((signal) => {
  let box;
  let picker;
  let showsFilters = false;
  let lastVisit;
  const searchAddress = (still) => freshAddress({ ...searchOf(), q: box.value.trim(), still: stillAt(still) && still });

  function search(still) {
    forgetAll();
    go(searchAddress(still));
    forgetScroll();
  }

  // The URL changes only once the service has taken the file for a picture.
  async function searchBy(file) {
    if (!file) return;
    const url = searchAddress(await keepStill(file));
    await pageOf(new URL(url, location.href).searchParams, 0).settled();
    go(url);
  }

  function toFirstResult(event) {
    const first = event.key === "ArrowDown" && document.querySelector(".results .card a");
    if (!first) return;
    event.preventDefault();
    first.focus();
  }

  function toBox() {
    box.focus();
    box.select();
  }

  // What is typed stays until the URL moves on.
  function showQuery(visit) {
    if (lastVisit !== visit) box.value = state().get("q") ?? "";
    lastVisit = visit;
  }

  addEventListener("paste", (event) => act(searchBy, event.clipboardData.files[0]), { signal });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(
      name,
      (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", name === "dragover");
        if (name === "drop") act(searchBy, event.dataTransfer.files[0]);
      },
      { signal },
    );
  }
  shortcuts({ "/": toBox }, signal);

  return ({ visit }) => {
    const still = stillAt(state().get("still"));
    const count = chips().length;
    const chosen = ({ target }) => searchBy(target.files[0]).finally(() => (target.value = ""));
    return h(
      "header",
      h(
        "nav",
        { "aria-label": "Views" },
        h(
          "a.brand",
          { href: "/" },
          h("img", { src: "/page/icon.svg", alt: "", width: 28, height: 28 }),
          h("span", "storyreel"),
        ),
        h("a", { href: "/?view=archive" }, "Archive"),
        h("a", { href: "/?view=bins" }, "Bins"),
      ),
      binChooser(),
      h(
        "form.box",
        { role: "search", onsubmit: submitting(() => search(state().get("still"))) },
        still && tool(h("img", { src: still, alt: "" }), "Remove the still", () => search(null), { id: "still" }),
        h("input", {
          name: "q",
          type: "search",
          maxlength: 2000,
          autocomplete: "off",
          "aria-label": "Search",
          placeholder: "Describe it, quote it, or drop a still",
          mounted: (input) => (box = input),
          drawn: () => showQuery(visit),
          onkeydown: toFirstResult,
        }),
        h(
          "button.quiet",
          { type: "button", title: "Search by a still, or drop or paste one", onclick: () => picker.click() },
          "Still",
        ),
        h(
          "button.quiet",
          {
            type: "button",
            "aria-expanded": String(showsFilters),
            "aria-controls": "filters",
            onclick: () => (showsFilters = !showsFilters),
          },
          count ? `Filters · ${count}` : "Filters",
        ),
        h("button.main", "Search"),
        h("input", {
          type: "file",
          accept: "image/*",
          hidden: true,
          mounted: (input) => (picker = input),
          onchange: chosen,
        }),
      ),
      [showsFilters && filterPanel({ key: visit })],
      filterChips(),
      leftEdits(),
    );
  };
});
