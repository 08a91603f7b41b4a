// The bins, as the service last told of them, and the changes to them. The service holds the truth: another tab, or
// an assistant, may change a bin at any time.
import { freshAddress } from "./address.js";
import { ask, placeOf } from "./api.js";
import { toast } from "./overlays.js";
import { recalled, remember } from "./tab.js";
import { act, h } from "./view.js";
import { counted } from "./words.js";

const FIRST_NAME = "My bin";
const POLL_MILLISECONDS = 3000;

const opened = new Map();
let list = null;
let turn = Promise.resolve();
let waiting = 0;

export const allBins = () => list?.bins;
export const canSaveBins = () => Boolean(list?.can_save);
export const openedBin = (id) => opened.get(id);
export const binAddress = (id) => freshAddress({ bin: id });

// The bin that this tab adds to.
export const chosenBin = () => list?.bins.find((bin) => bin.id === recalled("bin"));
export const chooseBin = (id) => remember("bin", id);

// One request at a time, so that each starts from what the last one left.
export function inTurn(task) {
  const outcome = turn.then(task);
  waiting += 1;
  turn = outcome.catch(() => {}).then(() => act(() => (waiting -= 1)));
  return outcome;
}

async function readList() {
  list = await ask("bins");
  if (!chosenBin()) chooseBin(list.bins[0]?.id);
  for (const [id, { revision }] of opened) {
    const listed = list.bins.find((bin) => bin.id === id);
    if (!listed) opened.delete(id);
    else if (listed.revision !== revision) await read(id);
  }
}

async function read(id) {
  const bin = await ask(`bins/${encodeURIComponent(id)}`);
  opened.set(bin.id, bin);
  return bin;
}

// It is kept up to date until it is closed.
export const openBin = (id) => inTurn(() => read(id));
export const closeBin = (id) => opened.delete(id);

export function watchBins() {
  const refresh = () => !document.hidden && !waiting && inTurn(readList).catch(() => {});
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, POLL_MILLISECONDS);
  refresh();
}

// `send(bin)` makes the request. Whether it works or not, the page then shows the bins as they are.
export const changeBin = (id, send) =>
  inTurn(async () => {
    try {
      const bin = await send(opened.get(id));
      if (opened.has(bin?.id)) opened.set(bin.id, bin);
      return bin;
    } finally {
      await readList().catch(() => {});
    }
  });

export async function createBin(name) {
  const bin = await changeBin(null, () => ask("bins", { name }));
  chooseBin(bin.id);
  return bin;
}

export async function addToBin(moments) {
  const bin = await changeBin(null, async () => {
    if (!chosenBin()) await readList();
    const { id } = chosenBin() ?? (await ask("bins", { name: FIRST_NAME }));
    return ask(`bins/${id}/clips`, { moments: moments.map(placeOf) });
  });
  toast(
    bin.notices[0] ?? `Added to “${bin.name}”, which has ${counted(bin.clips.length, "clip")}.`,
    h("a", { href: binAddress(bin.id) }, "Open it"),
  );
}

export const binButton = (moment) =>
  canSaveBins() && h("button", { onclick: () => addToBin([moment]), title: "Add to the bin" }, "+ Bin");
