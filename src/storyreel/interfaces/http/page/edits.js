// Edited summaries that the user has moved on from. The tab keeps each until it goes into a bin or is discarded.
import { address, state } from "./address.js";
import { recalled, remember } from "./tab.js";
import { h } from "./view.js";
import { tool } from "./widgets.js";

const edits = () => recalled("edits", {});

export const newEditName = () => Date.now().toString(36);

export const keepEdit = () =>
  remember("edits", {
    ...edits(),
    [state().get("edit")]: { title: state().get("q") ?? "a still", url: address({ v: null, t: null, trail: null }) },
  });

export const discardEdit = (name) =>
  remember("edits", Object.fromEntries(Object.entries(edits()).filter(([other]) => other !== name)));

export function leftEdits() {
  const left = Object.entries(edits()).filter(([name]) => name !== state().get("edit"));
  return (
    left.length &&
    h(
      "ul.chips.edits",
      { "aria-label": "Edits that are not in a bin" },
      left.map(([name, { title, url }]) =>
        h(
          "li",
          { key: name },
          h("a", { href: url }, "Back to your edit of “", h("bdi", title), "”"),
          tool("✕", `Discard the edit of ${title}`, () => discardEdit(name)),
        ),
      ),
    )
  );
}
