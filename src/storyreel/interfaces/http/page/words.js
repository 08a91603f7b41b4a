// Numbers and times as people read them, and text with its matches marked.
import { h } from "./view.js";

const UNSPACED =
  /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Hangul}ー]/u;
const LETTER = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{sc=Arabic}\\p{sc=Hebrew}\\p{N}]";
const LEAD_CHARACTERS = 50;

export function clock(seconds) {
  const whole = Math.floor(seconds + 0.001);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60) % 60;
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const fineClock = (seconds) => `${clock(seconds)}.${Math.floor((seconds + 0.001) * 10) % 10}`;

export const stretch = ({ start, end }, format = clock) => `${format(start)}–${format(end)}`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const secondsIn = (moments) => moments.reduce((sum, moment) => sum + moment.end - moment.start, 0);

export const lengthOf = (moments) => clock(Math.round(secondsIn(moments)));

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// Without capitals or the accents of Latin letters.
export const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

// Matched words hold only letters, digits and marks, so they need no escaping.
function splitAt(text, words) {
  const patterns = words.map((word) => (UNSPACED.test(word) ? word : `(?<!${LETTER})${word}(?!${LETTER})`));
  return words.length ? text.split(new RegExp(`(${patterns.join("|")})`, "u")) : [text];
}

export function highlighted(text, words, { fromMatch = false } = {}) {
  const parts = splitAt(text, words);
  if (fromMatch && parts.length > 1 && parts[0].length > LEAD_CHARACTERS) {
    parts[0] = `… ${parts[0].slice(-LEAD_CHARACTERS).replace(/^\S*\s/, "")}`;
  }
  return parts.map((part, number) => (number % 2 ? h("mark", part) : part));
}
