// Starts the page. Its parts share one `View`, and each draws itself from that.

/** The moment and the actor that are being looked at. */
class View {
  #isDue = false;

  constructor(recording) {
    this.recording = recording;
    this.time = recording.from;
    /** An actor's id, or null. */
    this.selected = null;
    this.parts = [Timeline, WorldMap, ActorPanel, CallPanel].map((Part) => new Part(recording, this));
    this.redraw();
  }

  seek(time) {
    this.time = Math.max(this.recording.from, Math.min(this.recording.to, Math.round(time)));
    this.redraw();
  }

  select(id) {
    this.selected = id;
    this.redraw();
  }

  /** Draws once in the next frame, however often it is asked. */
  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const alive = this.recording.aliveAt(this.time);
      for (const part of this.parts) part.draw(alive);
    });
  }
}

function drawHeader({ game, version, viewer, complete, length, from, to, notes }) {
  document.title = byId("title").textContent = `Replay of ${game}`;
  const sentences = [
    `Version ${version}.`,
    viewer === undefined ? "The whole world." : `The view of client ${viewer}.`,
    `${seconds(length)} long${complete ? "" : ", and cut off"}.`,
  ];
  if (from > 0 || to < length) sentences.push(`This page runs from ${seconds(from)} to ${seconds(to)}.`);
  if (notes.length === 0) sentences.push("Every change is shown.");
  byId("summary").textContent = sentences.join(" ");
  byId("notes").hidden = notes.length === 0;
  byId("note-list").append(...notes.map((note) => element("li", {}, note)));
}

function start() {
  const data = JSON.parse(byId("data").textContent);
  // The text is as large as the page, and is not needed again.
  byId("data").remove();
  drawHeader(data);
  new View(new Recording(data));
}

start();
