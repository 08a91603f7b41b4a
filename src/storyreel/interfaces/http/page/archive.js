// The home view, and the view of what is indexed and what failed.
import { freshAddress, state } from "./address.js";
import { asked } from "./answers.js";
import { h } from "./view.js";
import { blank, failure } from "./widgets.js";
import { clock, counted } from "./words.js";

const PAGE = 100;
const MOST_MINUTES = 90;
const STATUSES = { done: "indexed", partial: "partly read", failed: "failed", offline: "offline" };

function length(seconds) {
  const minutes = seconds / 60;
  return minutes < MOST_MINUTES ? counted(Math.ceil(minutes), "minute") : counted(Math.round(minutes / 60), "hour");
}

const empty = () => blank("The archive is empty", h("p", "Add videos with ", h("code", "storyreel index FOLDER"), "."));
const link = (changes) => freshAddress({ view: "archive", ...changes });

export function homeView() {
  document.title = "storyreel";
  const overview = asked("archive");
  const { videos, seconds } = overview.value ?? {};
  const way = (heading, text) => h("li", h("h2", heading), h("p", text));
  return h(
    "div.home",
    overview.error
      ? failure(overview)
      : videos === 0
        ? empty()
        : videos && [
            h("h1", "Find the moment"),
            h("p.lead", h("a", { href: "/?view=videos" }, counted(videos, "video")), `, ${length(seconds)} in all`),
            h(
              "ul.ways",
              way("Describe it", "Say what is shown or talked about, such as a flooded street at night."),
              way("Quote it", "Put words in double quotes to find exactly where they are said."),
              way("Show it", "Drop or paste a still anywhere on this page to find footage like it."),
            ),
          ],
  );
}

export function archiveView() {
  document.title = "Archive · storyreel";
  const status = Object.keys(STATUSES).find((name) => name === state().get("status"));
  const offset = Math.max(parseInt(state().get("offset")) || 0, 0);
  const answers = [
    asked("archive"),
    asked(`files?${new URLSearchParams({ limit: PAGE, offset, ...(status && { status }) })}`),
  ];
  const failed = answers.find((each) => each.error);
  const [overview, files] = answers.map((each) => each.value);
  if (failed) return failure(failed);
  if (!overview || !files) return h("section.archive", { "aria-busy": true }, h("p.aside", "Loading…"));

  const all = Object.values(overview.files).reduce((sum, count) => sum + count, 0);
  const total = status ? (overview.files[status] ?? 0) : all;
  const tab = (name, count, text) =>
    h(
      "a",
      { href: link({ status: name }), "aria-current": name === status && "page" },
      h("strong", count.toLocaleString("en")),
      text,
    );
  return !all
    ? empty()
    : h(
        "section.archive",
        h(
          "div.heading",
          h("h1", "Archive"),
          h(
            "p",
            `${counted(overview.videos, "video")} · ${length(overview.seconds)} · ${counted(overview.keyframes, "keyframe")} · ${overview.store}`,
          ),
          h("div.actions", h("a", { href: "/?view=videos" }, "Browse the videos")),
        ),
        h(
          "nav.tabs",
          { "aria-label": "Status" },
          tab(undefined, all, "files"),
          Object.entries(STATUSES).map(([name, text]) => tab(name, overview.files[name] ?? 0, text)),
        ),
        files.length ? h("ul.files", files.map(row)) : blank("There are none"),
        h(
          "p.actions",
          offset && h("a", { href: link({ status, offset: Math.max(offset - PAGE, 0) }) }, "← Previous"),
          offset + PAGE < total && h("a", { href: link({ status, offset: offset + PAGE }) }, "Next →"),
        ),
      );
}

function row(file) {
  const name = file.title || file.path.split(/[/\\]/).pop();
  return h(
    "li",
    h(`span.status.${file.status}`, STATUSES[file.status]),
    h(
      "div",
      h(file.video_id ? "a" : "strong", { href: file.video_id ? `/?v=${file.video_id}` : null, dir: "auto" }, name),
      h("p.aside", file.path),
      file.cause && h("p.cause", file.cause),
    ),
    h("span.aside", file.video_id && clock(file.duration)),
  );
}
