// What is said, or written on screen, line by line. It follows the player word by word, and words can be selected.
import { EARLY_SECONDS, follower, indexAt } from "./follower.js";
import { h, memo } from "./view.js";
import { clock, folded, highlighted } from "./words.js";

// A mark would flicker in the breath between two words.
const LINGER_SECONDS = 0.15;

const plainTexts = new WeakMap();

const isAt = ({ start, end }, time) => start <= time + EARLY_SECONDS && time < end + LINGER_SECONDS;

function holds(line, typed) {
  if (!plainTexts.has(line)) plainTexts.set(line, folded(line.text));
  return plainTexts.get(line).includes(folded(typed));
}

export const linesWith = (lines, typed) => (typed ? lines.filter((line) => holds(line, typed)) : lines);

// Each word with the line's own text before it, since not every script has spaces.
function placedWords(line) {
  let reached = 0;
  return (line.words.length ? line.words : [line]).map((word) => {
    const at = Math.max(line.text.indexOf(word.text, reached), reached);
    const before = line.text.slice(reached, at);
    reached = at + word.text.length;
    return { word, before };
  });
}

function row(line, { spoken, isCurrent, isTabStop, matched, marks, seek }) {
  const isMarked = (word) =>
    marks && marks.start <= (word.start + word.end) / 2 && (word.start + word.end) / 2 <= marks.end;
  return h(
    "li",
    { "aria-current": isCurrent },
    h("button", { tabindex: isTabStop ? 0 : -1, onclick: () => seek(line.start) }, clock(line.start)),
    h(
      "p",
      { dir: "auto", lang: line.language || null },
      placedWords(line).map(({ word, before }, number) => [
        before,
        h(
          "span.word",
          {
            "data-start": word.start,
            "data-end": word.end,
            "data-spoken": number === spoken,
            "data-marked": isMarked(word),
            onclick: () => getSelection().isCollapsed && seek(word.start),
          },
          highlighted(word.text, matched),
        ),
      ]),
    ),
  );
}

// `matched` are words to highlight, and `marks` the stretch that is selected. Lines on screen may be up together.
export function timedLines({ label, lines, time, matched, marks, seek, overlap = false }) {
  const reached = Math.max(indexAt(lines, time), 0);
  const highlights = matched.join(" ");
  const rows = lines.map((line, number) => {
    const isCurrent = (overlap || number === reached) && isAt(line, time);
    const isTabStop = number === reached;
    const spoken = isCurrent ? line.words.findLastIndex((word) => isAt(word, time)) : -1;
    const own = marks && marks.start < line.end && line.start < marks.end ? marks : null;
    return memo([line, spoken, isCurrent, isTabStop, highlights, own], () =>
      row(line, { spoken, isCurrent, isTabStop, matched, marks: own, seek }),
    );
  });
  return follower({ selector: "ol.timed", label, reached, rows });
}

// From the first selected word to the last. One that the selection only touches does not count.
export function selectedStretch() {
  const selection = getSelection();
  const range = !selection.isCollapsed && selection.rangeCount && selection.getRangeAt(0);
  const holder = range && range.commonAncestorContainer.parentElement;
  const list = holder && (holder.closest(".timed") ?? range.commonAncestorContainer.closest?.(".timed"));
  if (!list) return null;
  const words = [...(holder.closest("li") ?? list).querySelectorAll(".word")].filter(
    (word) => range.intersectsNode(word) && sharesText(range, word),
  );
  const times = (name) => words.map((word) => Number(word.dataset[name]));
  return words.length
    ? { start: times("start")[0], end: times("end").reduce((latest, end) => Math.max(latest, end)) }
    : null;
}

function sharesText(range, word) {
  const shared = range.cloneRange();
  if (!word.contains(range.startContainer)) shared.setStartBefore(word);
  if (!word.contains(range.endContainer)) shared.setEndAfter(word);
  return shared.toString() !== "";
}
