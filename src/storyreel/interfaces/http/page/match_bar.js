// The bar under the player: where the query matches, the stretch that is selected, and the playhead.
import { answer } from "./answers.js";
import { ask } from "./api.js";
import { scope, searchOf } from "./scope.js";
import { stillAt } from "./stills.js";
import { h } from "./view.js";
import { counted, stretch } from "./words.js";

const MOST_MATCHES = 100;

// The query is the one typed beside the transcript, or else that of the results.
export function matchesIn(id, route) {
  const find = route.get("find");
  const q = find ?? route.get("q") ?? "";
  const image = find ? "" : stillAt(route.get("still"));
  if (!q && !image) return null;
  return {
    q,
    entry: answer(["matches", id, q, searchOf(route)], async () => {
      const { tracks, without } = find ? {} : scope(route);
      const { moments } = await ask("search", { q, image, tracks, without, videos: [id], limit: MOST_MATCHES });
      const found = moments.filter((moment) => !moment.weak).toSorted((one, other) => one.start - other.start);
      return { moments: found, words: [...new Set(found.flatMap((moment) => moment.matched))] };
    }),
  };
}

export function matchBar({ duration, time, matches, marks, seek }) {
  const share = (seconds) => `${((100 * seconds) / duration).toFixed(2)}%`;
  const placed = ({ start, end }) => `left: ${share(start)}; width: ${share(end - start)}`;
  const moments = matches?.entry.value?.moments;
  const subject = matches?.q ? ["“", h("bdi", matches.q), "”"] : "the still";
  const onclick = ({ target, currentTarget, offsetX }) =>
    target === currentTarget && seek((duration * offsetX) / target.clientWidth);
  return h(
    "div.matches",
    h(
      "div.track",
      { role: "group", "aria-label": "Matches in this video", onclick },
      moments?.map((moment) =>
        h("button", {
          style: placed(moment),
          "aria-label": `Match at ${stretch(moment)}`,
          title: `${stretch(moment)}: ${moment.why.join("; ")}`,
          onclick: () => seek(moment.start),
        }),
      ),
      marks && h("i.kept", { style: placed(marks) }),
      h("i.playhead", { style: `left: ${share(time)}` }),
    ),
    h(
      "p.aside",
      matches?.entry.error?.message,
      moments && [
        moments.length ? `${counted(moments.length, "moment")} of this video for ` : "Nothing in this video matches ",
        subject,
      ],
    ),
  );
}
