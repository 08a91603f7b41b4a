// The view of one bin: its clips in order, and beside them the one that is being trimmed.
import { note, state } from "./address.js";
import { ask } from "./api.js";
import { clipRow } from "./bin_clips.js";
import { deleteBin, fillBin, renameBin } from "./bin_dialogs.js";
import {
  allBins,
  binAddress,
  canSaveBins,
  changeBin,
  chooseBin,
  closeBin,
  inTurn,
  openBin,
  openedBin,
} from "./bins.js";
import { exportMoments } from "./export.js";
import { toast } from "./overlays.js";
import { playReel } from "./reel.js";
import { trimmer } from "./trimmer.js";
import { act, h, part } from "./view.js";
import { blank, failure, notices, shortcuts, tool } from "./widgets.js";
import { counted, lengthOf } from "./words.js";

// The revision makes sure that it is the change which the user sees that is undone.
const travel = (id, way) =>
  changeBin(id, (bin) => bin?.[way] && ask(`bins/${id}/${way}?revision=${bin.revision}`, null, { method: "POST" }));

async function share({ id }) {
  const url = new URL(binAddress(id), location.href).href;
  try {
    await navigator.clipboard.writeText(url);
    toast("The link is copied.");
  } catch {
    toast(`Its link is ${url}`); // The clipboard is open only to pages that are local or behind TLS.
  }
}

function toolbar(bin) {
  const button = (selector, text, action, disabled) =>
    h(selector, { disabled, onclick: () => inTurn(() => action(openedBin(bin.id))) }, text);
  const step = (way, text) =>
    h("button", { disabled: !bin[way], title: `${text} ${bin[way]}`, onclick: () => travel(bin.id, way) }, text);
  return h(
    "div.actions",
    canSaveBins() && [step("undo", "Undo"), step("redo", "Redo"), button("button", "Fill in", fillBin)],
    h("button", { onclick: () => share(bin) }, "Copy link"),
    button("button", "Export", ({ clips, name, id }) => exportMoments(clips, name, id), !bin.clips.length),
    button("button.main", "▶ Play", ({ clips }) => playReel(clips), !bin.clips.length),
  );
}

function heading(bin) {
  const gaps = bin.clips.filter((clip) => clip.gap).length;
  const facts = [counted(bin.clips.length, "clip"), lengthOf(bin.clips), gaps && counted(gaps, "gap")];
  const tools = [
    tool("Rename", "Rename the bin", () => renameBin(bin)),
    tool("Delete", "Delete the bin", () => deleteBin(bin)),
  ];
  return h(
    "div.heading",
    h("h1", { dir: "auto" }, bin.name),
    canSaveBins() && h("div.tools", tools),
    h("p", facts.filter(Boolean).join(" · ")),
    toolbar(bin),
  );
}

function bench(bin) {
  const selected = bin.clips.find((clip) => clip.id === state().get("clip")) ?? bin.clips[0];
  if (!selected) return blank("This bin is empty", h("p", "Search, and use “+ Bin” on any result or link."));
  const rows = bin.clips.map((clip, number) => clipRow(bin, number, clip === selected, () => note({ clip: clip.id })));
  return h(
    "div.bench",
    h("ol.clips", { "aria-label": "Clips" }, rows),
    trimmer({ key: selected.id, binId: bin.id, clip: selected }),
  );
}

export const binView = part((signal) => {
  let id = null;
  let error = null;

  async function open() {
    error = null;
    try {
      ({ id } = await openBin(state().get("bin")));
      chooseBin(id);
    } catch (fault) {
      error = fault;
    }
  }

  const undo = () => travel(id, "undo");
  const redo = () => travel(id, "redo");
  shortcuts({ "ctrl+z": undo, "ctrl+shift+z": redo, "ctrl+y": redo }, signal);
  signal.addEventListener("abort", () => closeBin(id));
  act(open);

  return () => {
    const bin = openedBin(id);
    if (error) return failure({ error, retry: open });
    if (!id) return h("section.bin", { "aria-busy": true });
    if (!bin) return blank("This bin has been deleted", h("a", { href: "/?view=bins" }, "See the others"));
    document.title = `${bin.name} · storyreel`;
    const isReadOnly = allBins() && !canSaveBins();
    return h(
      "section.bin",
      heading(bin),
      isReadOnly && notices(["The archive is read-only here, so this bin cannot be changed."]),
      bench(bin),
    );
  };
});
