// Feeds a video element with preview pieces, fetched just ahead of the playhead.
import { pause, request } from "./api.js";

const PIECE_TYPE = 'video/mp4; codecs="avc1.42C020, mp4a.40.2"';
const PIECES_AHEAD = 4;
const PIECES_KEPT = 30;
const NEGLIGIBLE_PIECE = 0.01;
const RETRY_SECONDS = [0.3, 1, 3];

const once = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

async function fetchPiece(url, signal, waits = RETRY_SECONDS) {
  try {
    return await (await request(url, { signal })).arrayBuffer();
  } catch (error) {
    if (signal.aborted || !waits.length || error.status < 500) throw error;
    await pause(waits[0]);
    return fetchPiece(url, signal, waits.slice(1));
  }
}

// An iPhone has only the managed kind, which opens only with remote playback off.
async function openSource(video, duration) {
  const Source = window.MediaSource ?? window.ManagedMediaSource;
  if (!Source) throw new Error("This browser cannot play previews. An iPhone needs iOS 17.1 or later.");
  const source = new Source();
  video.disableRemotePlayback = true;
  video.src = URL.createObjectURL(source);
  await once(source, "sourceopen");
  URL.revokeObjectURL(video.src);
  const buffer = source.addSourceBuffer(PIECE_TYPE);
  source.duration = duration;
  return { source, buffer };
}

export async function feed(video, { duration, preview_url, preview_seconds: seconds }, time, signal) {
  const { source, buffer } = await openSource(video, duration);
  const count = Math.ceil(duration / seconds - NEGLIGIBLE_PIECE) || 1;
  const held = new Set();
  let wake = () => {};
  for (const name of ["timeupdate", "seeking", "waiting"]) video.addEventListener(name, () => wake(), { signal });
  // A managed source drops what it likes, when it likes.
  buffer.addEventListener(
    "bufferedchange",
    ({ removedRanges }) => {
      for (let range = 0; range < removedRanges.length; range++) {
        for (const piece of held)
          if (piece * seconds < removedRanges.end(range) && (piece + 1) * seconds > removedRanges.start(range))
            held.delete(piece);
      }
      wake();
    },
    { signal },
  );

  async function dropDistant(current) {
    for (const piece of [...held].filter(
      (each) => held.size >= PIECES_KEPT && Math.abs(each - current) > PIECES_AHEAD,
    )) {
      buffer.remove(piece * seconds, (piece + 1) * seconds);
      held.delete(piece);
      await once(buffer, "updateend");
    }
  }

  while (!signal.aborted) {
    const current = Math.min(Math.floor((video.readyState ? video.currentTime : time) / seconds), count - 1);
    const wanted = Array.from({ length: PIECES_AHEAD }, (_, ahead) => current + ahead).filter((piece) => piece < count);
    const piece = wanted.find((each) => !held.has(each));
    if (piece === undefined) {
      if (wanted.includes(count - 1) && source.readyState === "open") source.endOfStream();
      await new Promise((resolve) => (wake = resolve));
      continue;
    }
    const data = await fetchPiece(preview_url + piece, signal);
    await dropDistant(current);
    buffer.timestampOffset = piece * seconds;
    buffer.appendBuffer(data);
    await once(buffer, "updateend");
    held.add(piece);
    // A piece with no later one after it must not shorten the video.
    if (source.readyState === "open" && source.duration < duration) source.duration = duration;
  }
}
