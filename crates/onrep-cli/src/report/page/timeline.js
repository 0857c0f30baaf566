// The controls that move through time: the scrubber, playing, markers and keys.

const LONG_STEP = 10 * SECOND;
/** The timeline has room for this many flags. Markers that would share one are in the list. */
const FLAG_PLACES = 400;

class Timeline {
  /** The id of the pending animation frame, while it plays. */
  #playing = null;

  constructor(recording, view) {
    this.recording = recording;
    this.view = view;
    const scrubber = byId("scrubber");
    scrubber.min = recording.from;
    scrubber.max = recording.to;
    scrubber.oninput = () => view.seek(scrubber.valueAsNumber);
    byId("play").onclick = () => this.#toggle();
    byId("back").onclick = () => this.#toPrevious(recording.samples);
    byId("forward").onclick = () => this.#toNext(recording.samples);
    document.addEventListener("keydown", (event) => this.#onKey(event));
    this.#addMarkers();
  }

  draw() {
    const { time } = this.view;
    const { at, tick, levels } = this.recording.sampleAt(time);
    byId("scrubber").value = time;
    byId("scrubber").ariaValueText = clock(time);
    byId("clock").textContent = `${clock(time)} / ${clock(this.recording.to)}`;
    byId("sample").textContent = `State at ${seconds(at)}, tick ${tick}${levels && `, in ${levels}`}`;

    const passed = countWhile(this.recording.markers, (marker) => marker.at <= time);
    const list = byId("marker-list");
    // Of several markers at one time, the one that was chosen stays, so that keys can get past it.
    const chosen = this.recording.markers[list.selectedIndex - 1];
    if (chosen?.at !== this.recording.markers[passed - 1]?.at) list.selectedIndex = passed;
  }

  #addMarkers() {
    const { markers, from, to } = this.recording;
    const list = byId("marker-list");
    list.hidden = byId("marker-flags").hidden = markers.length === 0;
    list.append(element("option", {}, counted(markers.length, "marker")));
    list.onchange = () => this.#stopAt(markers[list.selectedIndex - 1]?.at ?? from);

    let lastPlace = null;
    for (const { at, name } of markers) {
      const title = `${clock(at)} ${name}`;
      list.append(element("option", {}, title));
      const share = (at - from) / (to - from || 1);
      const place = Math.round(share * FLAG_PLACES);
      if (place === lastPlace) continue;
      lastPlace = place;
      const style = `left: ${share * 100}%`;
      const onclick = () => this.#stopAt(at);
      byId("marker-flags").append(element("button", { title, style, onclick, tabIndex: -1 }));
    }
  }

  #onKey(event) {
    const { target, key, shiftKey } = event;
    // Some keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !"[]".includes(key);
    if (isShortcut || target.matches("input[type=search]")) return;
    if (key === " " && target.matches("button, select, summary, input[type=checkbox]")) return;

    const { samples, markers, from, to } = this.recording;
    const { time } = this.view;
    if (key === " ") this.#toggle();
    else if (key === "ArrowLeft" && shiftKey) this.view.seek(time - LONG_STEP);
    else if (key === "ArrowRight" && shiftKey) this.view.seek(time + LONG_STEP);
    else if (key === "ArrowLeft") this.#toPrevious(samples);
    else if (key === "ArrowRight") this.#toNext(samples);
    else if (key === "[") this.#toPrevious(markers);
    else if (key === "]") this.#toNext(markers);
    else if (key === "Home") this.#stopAt(from);
    else if (key === "End") this.#stopAt(to);
    else if (key === "Escape") this.view.select(null);
    else return;
    event.preventDefault();
  }

  #toPrevious(moments) {
    const earlier = countWhile(moments, (moment) => moment.at < this.view.time);
    this.#stopAt(moments[earlier - 1]?.at ?? this.view.time);
  }

  #toNext(moments) {
    const passed = countWhile(moments, (moment) => moment.at <= this.view.time);
    this.#stopAt(moments[passed]?.at ?? this.view.time);
  }

  #stopAt(time) {
    this.#pause();
    this.view.seek(time);
  }

  #toggle() {
    if (this.#playing === null) this.#play();
    else this.#pause();
  }

  #play() {
    const { view, recording } = this;
    if (view.time === recording.to) view.seek(recording.from);
    let last = null;
    const advance = (now) => {
      const milliseconds = now - (last ?? now);
      last = now;
      view.seek(view.time + milliseconds * 1000 * Number(byId("speed").value));
      if (view.time === recording.to) this.#pause();
      else this.#playing = requestAnimationFrame(advance);
    };
    this.#playing = requestAnimationFrame(advance);
    byId("play").textContent = "Pause";
  }

  #pause() {
    cancelAnimationFrame(this.#playing);
    this.#playing = null;
    byId("play").textContent = "Play";
  }
}
