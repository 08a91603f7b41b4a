// Requests to the service, and signing in where it wants a token.
import { openDialog } from "./overlays.js";
import { h } from "./view.js";
import { submitting } from "./widgets.js";

const UNREACHABLE = "The service cannot be reached. Is it still running?";

let signingIn = null;

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export async function request(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const sent = body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...sent, signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) await (signingIn ??= signIn().finally(() => (signingIn = null)));
  // Playback waits for a busy service. What the user has asked for shows the refusal instead.
  else if (method === "GET" && response.headers.has("retry-after"))
    await pause(Number(response.headers.get("retry-after")) || 1);
  else {
    const answer = await response.json().catch(() => ({}));
    throw Object.assign(new Error(answer.error || `The service answered ${response.status}.`), {
      status: response.status,
    });
  }
  return request(path, { body, method, signal });
}

export const ask = async (path, body, more) => (await request(`/api/${path}`, { body, ...more })).json();

export const placeOf = ({ video_id, start, end, time, weak }) => ({ video_id, start, end, time, weak });

const signIn = () =>
  new Promise((resolve) =>
    openDialog(
      "dialog",
      "Sign in",
      (close) => {
        let fault = "";

        async function submit({ token }) {
          const headers = { authorization: `Bearer ${token.value.trim()}` };
          const response = await fetch("/api/session", { method: "POST", headers }).catch(() => null);
          if (response?.ok) resolve(close());
          else fault = response ? "That is not the token." : UNREACHABLE;
        }

        return () =>
          h(
            "form",
            { onsubmit: submitting(submit) },
            h("h2", "This archive needs its token"),
            h(
              "label",
              "Token",
              h("input", {
                name: "token",
                type: "password",
                required: true,
                pattern: "\\s*[!-~]+\\s*",
                autocomplete: "current-password",
              }),
            ),
            h("p.fault", { role: "alert" }, fault),
            h("button.main", "Open"),
          );
      },
      { stays: true },
    ),
  );
