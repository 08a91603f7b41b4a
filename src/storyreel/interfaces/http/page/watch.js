// The view of one video: the player, its shots and transcript, and the links from the current moment.
import { address, filters, go, note, state, stepAt, stepKey, watchAddress } from "./address.js";
import { ask } from "./api.js";
import { card, picture } from "./cards.js";
import { clock, fill, h, load, placeholders } from "./dom.js";
import { exportMoments } from "./export.js";
import { player } from "./player.js";

const LINKS = 6;
const LONGEST_TRAIL = 20;
const READING_MILLISECONDS = 4000;
// Browsers round the playhead, so a seek aims just past a start, and a part begins just before it.
const SEEK_PAST_SECONDS = 0.001;
const EARLY_SECONDS = 0.02;

const indexAt = (parts, time) => parts.findLastIndex((part) => part.start <= time + EARLY_SECONDS);

export function watchView(signal) {
  const body = h("div.watch", {}, h("div.stage.waiting"));
  load(body, async () => {
    const details = await ask(`videos/${encodeURIComponent(state().get("v"))}`, null, signal);
    document.title = `${details.title} · storyreel`;
    return contents(details, signal);
  });
  return [trail(), body];
}

function trail() {
  const steps = state().getAll("trail");
  const query = state().get("q") ?? (state().has("still") ? "the still" : null);
  const start = h("a", { href: address({ v: null, t: null, trail: null, view: query ? null : "archive" }) },
    query ? `← Results for “${query}”` : "← Archive");
  return h("nav.trail", { "aria-label": "Trail" }, start, steps.map(stepAt).map((step, number) => {
    if (!step) return null;
    const href = address({ v: step.video_id, t: step.time, trail: steps.slice(0, number) });
    return h("a", { href, dir: "auto" }, `${step.title} at ${clock(Number(step.time))}`);
  }));
}

function contents(details, signal) {
  let time = Math.min(Math.max(Number(state().get("t")) || 0, 0), details.duration), linkedFrom = null;
  const stage = h("div.stage");
  const standIn = (cause) => fill(stage, picture(details.strip[Math.max(indexAt(details.strip, time), 0)]?.thumbnail_url),
    h("p.overlay", { role: "alert" }, h("strong", {}, "This video cannot be played"), cause));
  const video = details.offline ? null : player(details, time, signal, (error) => standIn(error.message));
  const links = h("div", {}, h("ul.list", {}, placeholders(3)));
  const shots = follower("ol.shots", "Shots", details.strip, seek, (shot) =>
    h("span.frame", {}, picture(shot.thumbnail_url), h("span.time", {}, clock(shot.start))));
  const timed = (line) => [h("time", {}, clock(line.start)), h("span", { dir: "auto" }, line.text)];
  const lines = follower("ol.timed.transcript", "Transcript", details.transcript, seek, timed);
  const written = follower("ol.timed.screen", "Text on screen", details.screen_text, seek, timed);

  function seek(to) {
    if (video?.isConnected) {
      video.currentTime = to + SEEK_PAST_SECONDS;
      video.play().catch(() => {});
    }
    reach(to);
    note({ t: to });
    if (details.offline) standIn(offlineText(details));
  }

  function reach(now) {
    time = now;
    for (const list of [shots, lines, written]) list.follow(time);
    const inUse = links.matches(":hover, :focus-within") && linkedFrom !== null;
    const reached = `${indexAt(details.segments, time)} ${indexAt(details.shots, time)}`;
    if (inUse || reached === linkedFrom) return;
    linkedFrom = reached;
    load(links, linkCards);
  }

  async function linkCards() {
    const asked = linkedFrom;
    const found = await ask("links", { video_id: details.id, start: time, limit: LINKS, ...filters() }, signal);
    if (asked !== linkedFrom) throw new DOMException("The playhead has moved on", "AbortError");
    const list = (some) => h("ul.list", {}, some.map(linkCard));
    const [related, weak] = [false, true].map((isWeak) => found.links.filter((link) => link.weak === isWeak));
    return h("div", {},
      related.length ? list(related) : h("p.aside", {}, "No other video goes with this moment."),
      weak.length > 0 && h("details.poor", {}, h("summary", {}, "Only loosely related"), list(weak)));
  }

  function linkCard(link) {
    const item = card(link, { href: onward(link) });
    item.firstChild.addEventListener("click", () => {
      note({ t: time.toFixed(1) });
      item.firstChild.href = onward(link);
    });
    return item;
  }

  function onward(link) {
    const step = stepKey({ video_id: details.id, time, title: details.title });
    return watchAddress(link, { trail: [...state().getAll("trail"), step].slice(-LONGEST_TRAIL) });
  }

  if (video) {
    fill(stage, Object.assign(video, { controls: true, autoplay: true }));
    video.addEventListener("timeupdate", () => video.readyState && reach(video.currentTime), { signal });
    for (const name of ["pause", "seeked"]) video.addEventListener(name, () => note({ t: +video.currentTime.toFixed(2) }), { signal });
  } else standIn(offlineText(details));
  requestAnimationFrame(() => {
    video?.focus({ preventScroll: true });
    reach(time);
  });

  const exportShot = () => exportMoments([{ video_id: details.id, start: time, path: details.path }], details.title);
  const transcript = h("a", { href: `/api/videos/${details.id}/transcript/srt`, download: true }, "Download");
  return [
    h("div.main", {}, stage, details.strip.length && shots.element,
      h("div.heading", {}, h("h1", { dir: "auto" }, details.title), h("div.actions", {}, searchWithin(details), h("button", { onclick: exportShot }, "Export this shot"))),
      facts(details),
      details.transcript.length && [h("div.heading", {}, h("h2", {}, "Transcript"), h("div.actions", {}, transcript)), lines.element],
      details.screen_text.length && [h("div.heading", {}, h("h2", {}, "Text on screen")), written.element]),
    h("aside", { "aria-label": "Links" }, h("h2", {}, "Links from here"), links),
  ];
}

function searchWithin({ id }) {
  const box = h("input", { type: "search", required: true, maxlength: 2000, placeholder: "Find in this video", "aria-label": "Find in this video" });
  const onsubmit = (event) => (event.preventDefault(), go(address({ q: box.value.trim(), only: id }, new URLSearchParams())));
  return h("form", { onsubmit }, box);
}

const offlineText = ({ path, offline }) => `${path}: ${offline}. Its shots, words and links still work.`;

function facts({ metadata, duration, width, height, timecode, path, cause, offline }) {
  const brief = [metadata.date, clock(duration), width && `${width}×${height}`, timecode && `timecode ${timecode}`, metadata.id, metadata.rights];
  return [
    h("p.aside", {}, brief.filter(Boolean).join(" · "), h("br"), path),
    cause && !offline && h("p.notice", {}, cause),
    metadata.description && h("p.description", { dir: "auto" }, metadata.description),
    metadata.tags.length && h("p.why", {}, metadata.tags.map((tag) => h("span", {}, tag))),
  ];
}

// A list that marks the part being played, and seeks on a click. It is one tab stop, and arrow keys move within it.
function follower(selector, label, parts, seek, draw) {
  const buttons = parts.map((part) => h("button", { tabindex: -1, onclick: () => seek(part.start) }, draw(part)));
  let current = null, touched = -Infinity;
  const element = h(selector, { "aria-label": label, onkeydown: step }, buttons.map((button) => h("li", {}, button)));
  for (const name of ["wheel", "touchmove", "keydown"]) element.addEventListener(name, () => (touched = performance.now()), { passive: true });

  function step(event) {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    buttons[buttons.indexOf(event.target) + by]?.focus();
  }

  function follow(time) {
    const button = buttons[Math.max(indexAt(parts, time), 0)];
    if (!button || button === current) return;
    if (current) Object.assign(current, { tabIndex: -1, ariaCurrent: null });
    current = Object.assign(button, { tabIndex: 0, ariaCurrent: "true" });
    if (performance.now() - touched > READING_MILLISECONDS) {
      element.scrollTo(button.offsetLeft - element.clientWidth / 3, button.offsetTop - element.clientHeight / 3);
    }
  }
  return { element, follow };
}
