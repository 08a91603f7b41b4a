// The dialog that exports a list of moments, or a bin.
import { ask, pause, placeOf, request } from "./api.js";
import { openDialog } from "./overlays.js";
import { act, h } from "./view.js";
import { submitting } from "./widgets.js";
import { clock, counted, secondsIn, sentence } from "./words.js";

const FORMATS = {
  Video: { mp4: "Reel (.mp4)", zip: "One clip for each moment (.zip)" },
  Timeline: {
    xml: "Premiere, Resolve (.xml)",
    fcpxml: "Final Cut Pro (.fcpxml)",
    edl: "Avid and others (.edl)",
    otio: "OpenTimelineIO (.otio)",
  },
  List: {
    html: "Storyboard (.html)",
    jpg: "Contact sheet (.jpg)",
    md: "Text for a brief (.md)",
    csv: "Spreadsheet (.csv)",
    json: "Data (.json)",
  },
};
const SAVING_MILLISECONDS = 60_000;
const POLL_SECONDS = 0.4;

// The service writes filename="NAME", or filename*=utf-8''NAME.
const fileName = (response) =>
  decodeURIComponent(response.headers.get("content-disposition").match(/(?:"|'')(?<name>[^"]+)/).groups.name);

// The deepest folder that holds them all.
function commonFolder(paths) {
  let folder = paths[0] ?? "";
  do folder = folder.replace(/[^/\\]*[/\\]?$/, "");
  while (!paths.every((path) => path.startsWith(folder)));
  return folder;
}

function rightsIn(moments) {
  const counts = new Map();
  for (const { rights } of moments) counts.set(rights || "not stated", (counts.get(rights || "not stated") ?? 0) + 1);
  return [...counts].map(([rights, count]) => (counts.size > 1 ? `${rights} (${count})` : rights)).join("; ");
}

async function save(response) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: fileName(response) }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
}

function overview(moments, handles) {
  const gaps = moments.filter((moment) => moment.gap).length;
  const length = clock(Math.round(secondsIn(moments) + 2 * handles * moments.length));
  return h(
    "div.aside",
    h("p", `Length: ${handles ? "up to " : ""}${length}`),
    h("p", "Rights: ", h("bdi", rightsIn(moments))),
    gaps && h("p", `${counted(gaps, "clip")} will be marked as missing.`),
  );
}

function choices(folder, setHandles) {
  const options = (formats) => Object.entries(formats).map(([value, name]) => h("option", { value }, name));
  const groups = Object.entries(FORMATS).map(([label, formats]) => h("optgroup", { label }, options(formats)));
  const handles = h("input", { type: "number", min: 0, step: "any", value: 0, oninput: setHandles });
  const credit = h("input", { name: "credit", type: "checkbox" });
  return [
    h("label", "Format", h("select", { name: "format" }, groups)),
    h("label", "Handles, in seconds at each end", handles),
    h("label.choice", credit, "Caption each clip of a video with its source and date"),
    h(
      "details",
      h("summary", "The media is at another path on my machine"),
      h("label", "Path on the server", h("input", { name: "here", placeholder: folder })),
      h("label", "Path on my machine", h("input", { name: "there", placeholder: "/Volumes/Media or Z:\\Media" })),
    ),
  ];
}

function progressBar({ done, total }) {
  if (!total) return h("label", "Starting…", h("progress"));
  return h(
    "label",
    `Rendered ${clock(done)} of ${clock(Math.round(total))}`,
    h("progress", { max: total, value: done }),
  );
}

// Closing the dialog drops the request, and the service then stops its render.
export const exportMoments = (moments, title, bin) =>
  openDialog("dialog", "Export", (close, signal) => {
    const folder = commonFolder(moments.map((moment) => moment.path).filter(Boolean));
    let handles = 0;
    let fault = "";
    let progress = null;

    async function download({ format, credit, here, there }) {
      const ticket = crypto.getRandomValues(new Uint32Array(4)).join("-");
      const what = bin ? { bin } : { moments: moments.map(placeOf) };
      const remap = there.value.trim() ? [here.value.trim() || folder, there.value.trim()] : null;
      const body = { ...what, format: format.value, title, handles, credit: credit.checked, remap, ticket };
      [fault, progress] = ["", { ticket }];
      if (format.value in FORMATS.Video) follow(ticket);
      try {
        await save(await request("/api/export", { body, signal }));
        close();
      } catch (error) {
        [fault, progress] = [sentence(error.message), null];
      }
    }

    async function follow(ticket) {
      for (await pause(POLL_SECONDS); progress?.ticket === ticket && !signal.aborted; await pause(POLL_SECONDS)) {
        const rendered = await ask(`export/${ticket}`, null, { signal }).catch(() => ({}));
        if (rendered.total && progress?.ticket === ticket) act(() => Object.assign(progress, rendered));
      }
    }

    const setHandles = ({ target }) => (handles = Math.max(Number(target.value), 0));
    const cancel = h("button", { type: "button", onclick: close }, "Cancel");
    return () =>
      h(
        "form",
        { onsubmit: submitting(download) },
        h("h2", `Export ${counted(moments.length, "moment")}`),
        overview(moments, handles),
        choices(folder, setHandles),
        progress && progressBar(progress),
        h("p.fault", { role: "alert" }, fault),
        h("div.actions", cancel, h("button.main", { disabled: Boolean(progress) }, "Download")),
      );
  });
