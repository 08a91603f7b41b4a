// A bin's clip as a row, with its note and the tools that move or remove it.
import { ask } from "./api.js";
import { canSaveBins, changeBin } from "./bins.js";
import { frame, isPreviewed } from "./cards.js";
import { h, memo } from "./view.js";
import { draggable, firstClickOnly, tool } from "./widgets.js";
import { sentence } from "./words.js";

// By clip id, each note that is being typed or could not be saved: its `text`, and what the note `was`.
const drafts = new Map();

addEventListener("beforeunload", (event) => document.querySelector("[data-unsaved]") && event.preventDefault());

// `find(bin)` gives the request's body, from the bin as it is when the request's turn comes.
export const changeClip = (binId, clip, what, find) =>
  changeBin(binId, (bin) => ask(`bins/${binId}/clips/${clip.id}/${what}`, find(bin)));

function move(binId, clip, target) {
  return changeClip(binId, clip, "move", ({ clips }) => {
    const [from, to] = [clip, target].map(({ id }) => clips.findIndex((each) => each.id === id));
    return { before: from < to ? clips[to + 1]?.id : target.id };
  });
}

async function saveNote(binId, clip) {
  const draft = drafts.get(clip.id);
  if (!draft || draft.isRefused) return;
  try {
    await changeClip(binId, clip, "note", () => ({ note: draft.text, was: draft.was }));
    if (drafts.get(clip.id) === draft) drafts.delete(clip.id);
    else if (drafts.has(clip.id)) drafts.get(clip.id).was = draft.text.trim();
  } catch (error) {
    drafts.set(clip.id, { ...drafts.get(clip.id), isRefused: error.status === 409 });
    throw error;
  }
}

function noteBox(binId, clip, nth) {
  const draft = drafts.get(clip.id);
  const oninput = ({ target }) => drafts.set(clip.id, { was: clip.note, ...drafts.get(clip.id), text: target.value });

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    return saveNote(binId, clip);
  }

  function keepMine() {
    drafts.set(clip.id, { text: draft.text, was: clip.note });
    return saveNote(binId, clip);
  }

  return [
    h("textarea", {
      rows: 1,
      maxlength: 2000,
      dir: "auto",
      placeholder: "Add a note",
      "aria-label": `Note ${nth}`,
      "data-unsaved": Boolean(draft),
      value: draft?.text ?? clip.note,
      oninput,
      onkeydown,
      onblur: () => saveNote(binId, clip),
    }),
    draft?.isRefused &&
      h(
        "div.notice.tools",
        { role: "alert" },
        h("span", "Someone else wrote “", h("bdi", clip.note), "” meanwhile."),
        h("button", { onclick: keepMine }, "Keep mine"),
        h("button", { onclick: () => drafts.delete(clip.id) }, "Keep theirs"),
      ),
  ];
}

export function clipRow({ id: binId, clips }, number, isSelected, select) {
  const [before, clip, after] = [-1, 0, 1].map((step) => clips[number + step]);
  const nth = number + 1;
  const canSave = canSaveBins();
  const remove = () => changeBin(binId, () => ask(`bins/${binId}/clips/${clip.id}`, null, { method: "DELETE" }));
  const { ondragover, ondrop, ...handle } = canSave ? draggable(clip, (other) => move(binId, other, clip)) : {};
  const facts = [`${(clip.end - clip.start).toFixed(1)} s`, clip.date, clip.rights].filter(Boolean).join(" · ");
  const inputs = [
    JSON.stringify(clip),
    nth,
    before?.id,
    after?.id,
    isSelected,
    canSave,
    drafts.get(clip.id),
    isPreviewed(clip),
  ];
  const draw = () =>
    h(
      "li.clip",
      { "aria-current": isSelected, "data-gap": Boolean(clip.gap), ondragover, ondrop },
      h(
        "div.grip",
        {
          role: "button",
          tabindex: 0,
          "aria-label": `Select ${nth}`,
          onclick: select,
          onkeydown: ({ key }) => key === "Enter" && select(),
          ...handle,
        },
        frame(clip),
      ),
      h(
        "div.about",
        h("h3", { dir: "auto", title: clip.path }, clip.title),
        clip.gap
          ? h("p.cause", `A gap. ${sentence(clip.gap)}.`)
          : clip.words && h("p.words", { dir: "auto" }, clip.words),
        h("p.facts", { dir: "auto" }, facts),
        canSave ? noteBox(binId, clip, nth) : clip.note && h("p.notice", { dir: "auto" }, clip.note),
      ),
      canSave &&
        h(
          "div.tools",
          tool("↑", `Move ${nth} earlier`, () => move(binId, clip, before), { disabled: !before }),
          tool("↓", `Move ${nth} later`, () => move(binId, clip, after), { disabled: !after }),
          tool("✕", `Remove ${nth}`, firstClickOnly(remove)),
        ),
    );
  return memo(inputs, draw, clip.id);
}
