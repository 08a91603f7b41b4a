// A still is too large for a URL, so the URL holds a key to it, which lasts as long as the tab.
import { recalled, remember } from "./tab.js";

export async function keepStill(file) {
  const data = await new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("That file cannot be read."));
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror });
    reader.readAsDataURL(file);
  });
  const key = Date.now().toString(36);
  remember(`still ${key}`, data);
  return key;
}

export const stillAt = (key) => (key ? recalled(`still ${key}`, "") : "");
