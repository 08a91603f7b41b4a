// The dialog that exports a list of moments.
import { state } from "./address.js";
import { placeOf, request } from "./api.js";
import { counted, h } from "./dom.js";

const FORMATS = {
  Video: { mp4: "Reel (.mp4)", zip: "One clip for each moment (.zip)" },
  Timeline: { xml: "Premiere, Resolve (.xml)", fcpxml: "Final Cut Pro (.fcpxml)", edl: "Avid and others (.edl)", otio: "OpenTimelineIO (.otio)" },
  List: { html: "Storyboard (.html)", jpg: "Contact sheet (.jpg)", md: "Text for a brief (.md)", csv: "Spreadsheet (.csv)", json: "Data (.json)" },
};

// The service writes filename="NAME", or filename*=utf-8''NAME.
const fileName = (response) => decodeURIComponent(response.headers.get("content-disposition").match(/(?:"|'')(?<name>[^"]+)/).groups.name);

const SAVING_MILLISECONDS = 60_000;

export function exportMoments(moments, title = state().get("q") ?? "") {
  const stop = new AbortController();
  const format = h("select", {}, Object.entries(FORMATS).map(([label, formats]) =>
    h("optgroup", { label }, Object.entries(formats).map(([value, name]) => h("option", { value }, name)))));
  const handles = h("input", { type: "number", min: 0, step: "any", value: 0 });
  const credit = h("input", { type: "checkbox" });
  const here = h("input", { placeholder: moments[0].path.replace(/[^/\\]*$/, "") });
  const there = h("input", { placeholder: "/Volumes/Media or Z:\\Media" });
  const fault = h("p.fault", { role: "alert" });
  const submit = h("button.main", {}, "Download");

  async function download(event) {
    event.preventDefault();
    Object.assign(submit, { disabled: true, textContent: "Making it…" });
    const remap = there.value ? [here.value || here.placeholder, there.value] : null;
    const body = { format: format.value, title, handles: Number(handles.value), credit: credit.checked, remap, moments: moments.map(placeOf) };
    try {
      const response = await request("/api/export", body, stop.signal), href = URL.createObjectURL(await response.blob());
      h("a", { href, download: fileName(response) }).click();
      setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
      dialog.close();
    } catch (error) {
      fault.textContent = error.message;
      Object.assign(submit, { disabled: false, textContent: "Download" });
    }
  }

  const form = h("form", { onsubmit: download }, h("h2", {}, `Export ${counted(moments.length, "moment")}`),
    h("label", {}, "Format", format), h("label", {}, "Handles, in seconds at each end", handles),
    h("label.choice", {}, credit, "Caption each clip of a video with its source and date"),
    h("details", {}, h("summary", {}, "The media is at another path on my machine"),
      h("label", {}, "Path on the server", here), h("label", {}, "Path on my machine", there)),
    fault, h("div.actions", {}, h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), submit));
  const dialog = h("dialog", { onclose: () => (stop.abort(), dialog.remove()) }, form);
  document.body.append(dialog);
  dialog.showModal();
}
