// The dialogs that rename, delete and fill in a bin.
import { go } from "./address.js";
import { ask, request } from "./api.js";
import { changeBin } from "./bins.js";
import { openDialog, toast } from "./overlays.js";
import { MOST_MOMENTS, USUAL_LENGTH } from "./summary.js";
import { h } from "./view.js";
import { submitting } from "./widgets.js";
import { counted, sentence } from "./words.js";

// It has one form, and stays open to show a fault.
function askUser({ heading, fields, verb, action }) {
  openDialog("dialog", heading, (close) => {
    let fault = "";
    let isBusy = false;

    async function submit(boxes) {
      isBusy = true;
      await action(boxes).then(close, (error) => (fault = sentence(error.message)));
      isBusy = false;
    }

    const cancel = h("button", { type: "button", onclick: close }, "Cancel");
    return () =>
      h(
        "form",
        { onsubmit: submitting(submit) },
        h("h2", heading),
        fields,
        h("p.fault", { role: "alert" }, fault),
        h("div.actions", cancel, h("button.main", { disabled: isBusy }, verb)),
      );
  });
}

export function renameBin({ id, name }) {
  const fields = h("label", "Name", h("input", { name: "title", value: name, required: true, maxlength: 200 }));
  const action = ({ title }) => changeBin(id, () => ask(`bins/${id}/rename`, { name: title.value }));
  askUser({ heading: "Rename the bin", fields, verb: "Rename", action });
}

export function deleteBin({ id, name, revision, clips }) {
  async function action() {
    await changeBin(id, () => request(`/api/bins/${id}?revision=${revision}`, { method: "DELETE" }));
    go("/?view=bins");
  }

  const fields = h("p", "“", h("bdi", name), `” has ${counted(clips.length, "clip")}. Deleting it cannot be undone.`);
  askUser({ heading: "Delete the bin", fields, verb: "Delete", action });
}

export function fillBin({ id, clips }) {
  async function action({ subject, most }) {
    const bin = await changeBin(id, () => ask(`bins/${id}/fill`, { q: subject.value, length: Number(most.value) }));
    toast([`The bin has ${counted(bin.clips.length, "clip")}.`, ...bin.notices].join(" "));
  }

  const subject = clips.length ? { placeholder: "Leave it empty for more of these videos" } : { required: true };
  const most = { min: clips.length + 1, max: MOST_MOMENTS, value: Math.min(clips.length + USUAL_LENGTH, MOST_MOMENTS) };
  const fields = [
    h("p.aside", "The clips stay, in their order, and a summary is chosen around them."),
    h("label", "Subject", h("input", { name: "subject", maxlength: 2000, ...subject })),
    h("label", "Clips in all, at most", h("input", { name: "most", type: "number", required: true, ...most })),
  ];
  askUser({ heading: "Fill in the rest", fields, verb: "Fill in", action });
}
