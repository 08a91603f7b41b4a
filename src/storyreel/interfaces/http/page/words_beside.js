// The transcript and the text on screen beside the player, and the box that finds things in them.
import { note } from "./address.js";
import { linesWith, timedLines } from "./transcript.js";
import { h, part } from "./view.js";
import { submitting } from "./widgets.js";

// Typing narrows the lines at once. Enter makes it the query of the bar under the player.
export const wordsBeside = part(() => {
  let typed = "";

  function oninput({ target }) {
    typed = target.value.trim();
    if (!typed) note({ find: null });
  }

  return ({ details, matches, ...following }) => {
    const matched = [...(matches?.entry.value?.words ?? []), ...(typed.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])];

    function section(selector, label, all, { extra, overlap }) {
      const lines = linesWith(all, typed.replace(/["“”]/g, ""));
      const heading = h(
        "div.heading",
        h("h2", label),
        typed && h("p", `${lines.length} of ${all.length} lines`),
        extra,
      );
      return all.length && h(selector, heading, timedLines({ label, lines, matched, overlap, ...following }));
    }

    const label = "Find in this video";
    const box = h("input", { type: "search", maxlength: 2000, placeholder: label, "aria-label": label, oninput });
    const download = h("a.actions", { href: `/api/videos/${details.id}/transcript/srt`, download: true }, "Download");
    return h(
      "div.words-beside",
      h("form", { onsubmit: submitting(() => note({ find: typed })) }, box),
      section("section.transcript", "Transcript", details.transcript, { extra: download }),
      section("section.screen", "Text on screen", details.screen_text, { overlap: true }),
      !details.transcript.length &&
        !details.screen_text.length &&
        h("p.aside", "Nothing is said or written in this video."),
    );
  };
});
