// A moment as a card.
import { watchAddress } from "./address.js";
import { clock, h } from "./dom.js";

const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Hangul}ー]/u;
const LETTER = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{sc=Arabic}\\p{sc=Hebrew}\\p{N}]";
const LEAD_CHARACTERS = 50;

// Matched words hold only letters, digits and marks, so they need no escaping.
function splitAt(text, words) {
  const patterns = words.map((word) => (UNSPACED.test(word) ? word : `(?<!${LETTER})${word}(?!${LETTER})`));
  return words.length ? text.split(new RegExp(`(${patterns.join("|")})`, "u")) : [text];
}

function highlighted(text, words, { fromMatch = false } = {}) {
  const parts = splitAt(text, words);
  if (fromMatch && parts.length > 1 && parts[0].length > LEAD_CHARACTERS) {
    parts[0] = `… ${parts[0].slice(-LEAD_CHARACTERS).replace(/^\S*\s/, "")}`;
  }
  return parts.map((part, number) => (number % 2 ? h("mark", {}, part) : part));
}

export function picture(url) {
  return url ? h("img", { src: url, alt: "", loading: "lazy", draggable: "false" }) : h("span.sound", {}, "Sound only");
}

export function card(moment, { href = watchAddress(moment), tools, why = true } = {}) {
  const facts = [moment.date, moment.language, moment.rights].filter(Boolean).join(" · ");
  return h(moment.weak ? "li.card.weak" : "li.card", {},
    h("a", { href, draggable: "false" },
      h("div.frame", {}, picture(moment.thumbnail_url), h("span.time", {}, `${clock(moment.start)}–${clock(moment.end)}`)),
      h("div.about", {},
        h("h3", { dir: "auto", title: moment.path }, highlighted(moment.title, moment.matched)),
        moment.words && h("p.words", { dir: "auto" }, highlighted(moment.words, moment.matched, { fromMatch: true })),
        moment.on_screen && h("p.words.written", { dir: "auto", title: "On screen" }, highlighted(moment.on_screen, moment.matched, { fromMatch: true })),
        facts && h("p.facts", { dir: "auto" }, facts),
        moment.adds && h("p.adds", { dir: "auto" }, `Adds ${moment.adds}`),
        why && h("p.why", {}, moment.why.map((reason) => h("span", {}, reason))))),
    tools && h("div.tools", {}, tools));
}
