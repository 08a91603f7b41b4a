// The summary beside the results, with the tools that edit it.
import { keyOf, state } from "./address.js";
import { steady } from "./answers.js";
import { addToBin, canSaveBins } from "./bins.js";
import { card } from "./cards.js";
import { discardEdit } from "./edits.js";
import { exportMoments } from "./export.js";
import { playReel } from "./reel.js";
import {
  isPinned,
  lengthOfSummary,
  MOST_MOMENTS,
  move,
  remove,
  resize,
  summaryNow,
  togglePin,
  USUAL_LENGTH,
  withSummary,
} from "./summary.js";
import { h, part } from "./view.js";
import { draggable, failure, firstClickOnly, notices, placeholders, tool } from "./widgets.js";
import { counted, lengthOf } from "./words.js";

function item(moment, number, moments) {
  const nth = number + 1;
  const [before, after] = [moments[number - 1], moments[number + 1]];
  const tools = [
    tool("↑", `Move ${nth} earlier`, () => move(moment, before), { disabled: !before }),
    tool("↓", `Move ${nth} later`, () => move(moment, after), { disabled: !after }),
    tool(isPinned(moment) ? "Pinned" : "Pin", `Pin ${nth}`, () => togglePin(moment), {
      "aria-pressed": String(isPinned(moment)),
    }),
    tool(
      "✕",
      `Remove ${nth}`,
      firstClickOnly(() => remove(moment)),
    ),
  ];
  const repeats = moments.slice(0, number).filter((other) => keyOf(other) === keyOf(moment)).length;
  return card(moment, {
    key: `${keyOf(moment)} ${repeats}`,
    tools,
    why: false,
    ...draggable(moment, (other) => move(other, moment)),
  });
}

async function keepInBin(moments) {
  const edit = state().get("edit");
  await addToBin(moments);
  discardEdit(edit);
}

const lengthBox = () =>
  h(
    "label.inline",
    "Length",
    h("input", {
      type: "number",
      min: 1,
      max: MOST_MOMENTS,
      required: true,
      value: lengthOfSummary() ?? USUAL_LENGTH,
      onchange: ({ target }) => target.reportValidity() && resize(target.value),
    }),
  );

const credits = (guides) =>
  guides.map((guide) => [guide.title, guide.creator, guide.licence].filter(Boolean).join(", ")).join("; ");

export const summaryPanel = part(() => {
  const latest = steady();
  return ({ isHeld }) => {
    const entry = isHeld ? {} : summaryNow();
    const shown = latest(entry);
    const { moments = [], guides = [] } = shown ?? {};
    const button = (selector, text, action) =>
      h(selector, { disabled: !moments.length, onclick: () => withSummary((now) => now.length && action(now)) }, text);
    const videos = new Set(moments.map((moment) => moment.video_id)).size;
    return h(
      "section.storyboard",
      { "aria-label": "Summary", "aria-busy": !entry.value && !entry.error },
      h(
        "div.heading",
        h("h2", "Summary"),
        shown && h("p", `${counted(moments.length, "moment")} from ${counted(videos, "video")} · ${lengthOf(moments)}`),
      ),
      h(
        "div.actions",
        state().get("q") && lengthBox(),
        canSaveBins() && button("button", "To bin", keepInBin),
        button("button", "Export", (now) => exportMoments(now, state().get("q") ?? "")),
        button("button.main", "▶ Play reel", playReel),
      ),
      !lengthOfSummary() && notices([`A summary’s length is from 1 to ${MOST_MOMENTS}, so this link’s was not used.`]),
      entry.error ? failure(entry) : h("ol.strip", shown ? moments.map(item) : placeholders(4)),
      entry.value?.notices.map((text) => h("p.aside", text)),
      guides.length && h("p.aside", `Guided by ${credits(guides)}`),
    );
  };
});
