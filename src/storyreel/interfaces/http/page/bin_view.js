// The view of one bin: its clips in order, and beside them the one that is being trimmed.
import { go, note, state } from "./address.js";
import { ask, request } from "./api.js";
import { clipRow } from "./bin_clips.js";
import { allBins, binAddress, canSaveBins, changeBin, chooseBin, closeBin, inTurn, openBin, openedBin } from "./bins.js";
import { exportMoments } from "./export.js";
import { openDialog, toast } from "./overlays.js";
import { playReel } from "./reel.js";
import { trimmer } from "./trimmer.js";
import { act, h, part } from "./view.js";
import { blank, failure, notices, shortcuts, submitting, tool } from "./widgets.js";
import { counted, lengthOf, sentence } from "./words.js";

const MORE_CLIPS = 8, MOST_FILLED = 200;

// The revision makes sure that it is the change which the user sees that is undone.
const travel = (id, way) => changeBin(id, (bin) => bin?.[way] && ask(`bins/${id}/${way}?revision=${bin.revision}`, null, { method: "POST" }));

// A dialog with one form, which stays open to show a fault.
const askUser = (heading, fields, verb, action) => openDialog("dialog", heading, (close) => {
  let fault = "", isBusy = false;
  async function submit(boxes) {
    isBusy = true;
    await action(boxes).then(close, (error) => (fault = sentence(error.message)));
    isBusy = false;
  }
  return () => h("form", { onsubmit: submitting(submit) }, h("h2", {}, heading), fields, h("p.fault", { role: "alert" }, fault),
    h("div.actions", {}, h("button", { type: "button", onclick: close }, "Cancel"), h("button.main", { disabled: isBusy }, verb)));
});

const rename = ({ id, name }) => askUser("Rename the bin",
  h("label", {}, "Name", h("input", { name: "title", value: name, required: true, maxlength: 200 })),
  "Rename", ({ title }) => changeBin(id, () => ask(`bins/${id}/rename`, { name: title.value })));

const remove = ({ id, name, revision, clips }) => askUser("Delete the bin",
  h("p", {}, "“", h("bdi", {}, name), `” has ${counted(clips.length, "clip")}. Deleting it cannot be undone.`),
  "Delete", () => changeBin(id, () => request(`/api/bins/${id}?revision=${revision}`, { method: "DELETE" })).then(() => go("/?view=bins")));

const fill = ({ id, clips }) => askUser("Fill in the rest", [
  h("p.aside", {}, "The clips stay, in their order, and a summary is chosen around them."),
  h("label", {}, "Subject", h("input", { name: "subject", maxlength: 2000, required: !clips.length, placeholder: clips.length ? "Leave it empty for more of these videos" : "" })),
  h("label", {}, "Clips in all, at most", h("input", { name: "most", type: "number", required: true, min: clips.length + 1, max: MOST_FILLED, value: Math.min(clips.length + MORE_CLIPS, MOST_FILLED) })),
], "Fill in", async ({ subject, most }) => {
  const bin = await changeBin(id, () => ask(`bins/${id}/fill`, { q: subject.value, length: Number(most.value) }));
  toast([`The bin has ${counted(bin.clips.length, "clip")}.`, ...bin.notices].join(" "));
});

// The clipboard is open only to pages that are local or behind TLS.
async function share({ id }) {
  const url = new URL(binAddress(id), location.href).href;
  const isCopied = await navigator.clipboard?.writeText(url).then(() => true, () => false);
  toast(isCopied ? "The link is copied." : `Its link is ${url}`);
}

function toolbar(bin) {
  const withBin = (action) => () => inTurn(() => action(openedBin(bin.id))), isEmpty = !bin.clips.length;
  const history = (way, text) => h("button", { disabled: !bin[way], title: bin[way] && `${text} ${bin[way]}`, onclick: () => travel(bin.id, way) }, text);
  return h("div.actions", {},
    canSaveBins() && [history("undo", "Undo"), history("redo", "Redo"), h("button", { onclick: withBin(fill) }, "Fill in")],
    h("button", { onclick: () => share(bin) }, "Copy link"),
    h("button", { disabled: isEmpty, onclick: withBin(({ clips, name, id }) => exportMoments(clips, name, id)) }, "Export"),
    h("button.main", { disabled: isEmpty, onclick: withBin(({ clips }) => playReel(clips)) }, "▶ Play"));
}

export const binView = part((signal) => {
  let id = null, error = null;

  async function open() {
    error = null;
    await openBin(state().get("bin")).then((bin) => chooseBin((id = bin.id)), (fault) => (error = fault));
  }

  act(open);
  signal.addEventListener("abort", () => closeBin(id));
  shortcuts({ "ctrl+z": () => travel(id, "undo"), "ctrl+shift+z": () => travel(id, "redo"), "ctrl+y": () => travel(id, "redo") }, signal);

  return () => {
    const bin = openedBin(id);
    if (error) return failure({ error, retry: open });
    if (!bin) return id ? blank("This bin has been deleted", h("a", { href: "/?view=bins" }, "See the others")) : h("section.bin", { "aria-busy": true });
    document.title = `${bin.name} · storyreel`;
    const selected = bin.clips.find((clip) => clip.id === state().get("clip")) ?? bin.clips[0];
    const gaps = bin.clips.filter((clip) => clip.gap).length;
    return h("section.bin", {},
      h("div.heading", {}, h("h1", { dir: "auto" }, bin.name),
        canSaveBins() && h("div.tools", {}, tool("Rename", "Rename the bin", () => rename(bin)), tool("Delete", "Delete the bin", () => remove(bin))),
        h("p", {}, [counted(bin.clips.length, "clip"), lengthOf(bin.clips), gaps && counted(gaps, "gap")].filter(Boolean).join(" · ")), toolbar(bin)),
      allBins() && !canSaveBins() && notices(["The archive is read-only here, so this bin cannot be changed."]),
      selected ? h("div.bench", {},
        h("ol.clips", { "aria-label": "Clips" }, bin.clips.map((clip, number) => clipRow(bin, number, clip === selected, () => note({ clip: clip.id })))),
        trimmer({ key: selected.id, binId: id, clip: selected }))
        : blank("This bin is empty", h("p", {}, "Search, and use “+ Bin” on any result, link, shot or selected words.")));
  };
});
