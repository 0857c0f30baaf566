// Runs the page's half of one scenario, in a window or in a worker.

import init, { Run } from "./browser_tests.js";

const FRAME_MS = 16;

const serverNotes = new Map();
const lifecycle = [];
let posts = Promise.resolve();
let wasm;

// What src/page/browser.rs imports.
globalThis.runner = {
  post(label, body) {
    // One at a time, so that a panic's message arrives before the trap that follows it.
    posts = posts.then(() => fetch(`/notes/${label}`, { method: "POST", body }));
  },
  note: (label) => serverNotes.get(label),
  memoryBytes: () => wasm.memory.buffer.byteLength,
  block: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  lifecycle: () => lifecycle.join(" "),
};

// An exception that a game's author would find in the console is a failure.
addEventListener("error", (event) => {
  runner.post("failed", `uncaught: ${event.error?.stack ?? ""} ${event.message}`);
});
addEventListener("unhandledrejection", (event) => {
  runner.post("failed", `unhandled rejection: ${event.reason} ${event.reason?.stack ?? ""}`);
});
globalThis.document?.addEventListener("visibilitychange", () => lifecycle.push(document.visibilityState));
globalThis.document?.addEventListener("freeze", () => lifecycle.push("frozen"));

async function followServerNotes() {
  for (let count = 0; ; count++) {
    const response = await fetch(`/notes/${count}`);
    serverNotes.set(...(await response.json()));
  }
}

wasm = await init();
// It ends when the runner closes the site.
followServerNotes().catch(() => {});

const run = new Run(new URLSearchParams(location.search).get("scenario"));
function frame() {
  if (!run.frame()) setTimeout(frame, FRAME_MS);
}
frame();
