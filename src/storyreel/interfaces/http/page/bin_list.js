// The list of bins, and the choice of the one that is being filled.
import { go } from "./address.js";
import { allBins, binAddress, canSaveBins, chooseBin, chosenBin, createBin } from "./bins.js";
import { h } from "./view.js";
import { blank, notices, submitting } from "./widgets.js";
import { clock, counted } from "./words.js";

export function binChooser() {
  const chosen = canSaveBins() && chosenBin();
  return (
    chosen &&
    h(
      "div.chooser",
      h(
        "select",
        {
          "aria-label": "The bin to add to",
          title: "The bin to add to",
          value: chosen.id,
          onchange: ({ target }) => chooseBin(target.value),
        },
        allBins()
          .toSorted((one, other) => one.name.localeCompare(other.name))
          .map(({ id, name }) => h("option", { key: id, value: id }, name)),
      ),
      h("a", { href: binAddress(chosen.id) }, counted(chosen.clips, "clip")),
    )
  );
}

const row = ({ id, name, clips, seconds, changed }) =>
  h(
    "li",
    { key: id },
    h("a", { href: binAddress(id), dir: "auto" }, name),
    h(
      "span.aside",
      `${counted(clips, "clip")} · ${clock(Math.round(seconds))} · ${new Date(changed).toLocaleDateString()}`,
    ),
  );

export function binListView() {
  document.title = "Bins · storyreel";
  const bins = allBins();
  const create = async ({ title }) => go(binAddress((await createBin(title.value)).id));
  return h(
    "section.archive",
    { "aria-busy": !bins },
    h(
      "div.heading",
      h("h1", "Bins"),
      canSaveBins() &&
        h(
          "form.actions",
          { onsubmit: submitting(create) },
          h("input", {
            name: "title",
            required: true,
            maxlength: 200,
            placeholder: "A name",
            "aria-label": "The new bin’s name",
          }),
          h("button.main", "New bin"),
        ),
    ),
    bins && !canSaveBins() && notices(["The archive is read-only here, so bins cannot be changed."]),
    bins &&
      (bins.length
        ? h("ul.bins", bins.map(row))
        : blank(
            "There are no bins yet",
            h("p", "A bin gathers moments from many searches into one cut. Use “+ Bin” on any result."),
          )),
  );
}
