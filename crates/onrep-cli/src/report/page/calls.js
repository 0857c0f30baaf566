// The calls around the present moment, in their order.

const PAST_CALLS = 12;
const UPCOMING_CALLS = 6;

class CallPanel {
  /** The calls that pass the filters, and what the filters were. */
  #found = { calls: [] };

  constructor(recording, view) {
    this.recording = recording;
    this.view = view;
    /** How many times longer than at first the list is. */
    this.reach = 1;
    this.rows = new Rows(byId("call-list"), (call) => this.#makeRow(call));
    byId("call-filter").oninput = () => view.redraw();
    byId("only-selected").onchange = () => view.redraw();
    byId("more-calls").onclick = () => {
      this.reach *= 4;
      view.redraw();
    };
  }

  draw() {
    const calls = this.#matches();
    const passed = countWhile(calls, (call) => call.at <= this.view.time);
    const listed = calls.slice(Math.max(0, passed - PAST_CALLS * this.reach), passed + UPCOMING_CALLS * this.reach);
    for (const [index, row] of this.rows.show(listed).entries()) {
      row.classList.toggle("upcoming", listed[index].at > this.view.time);
      row.classList.toggle("fresh", listed[index].at === calls[passed - 1]?.at);
    }
    byId("more-calls").hidden = listed.length === calls.length;
    byId("call-count").textContent = calls.length
      ? `${grouped(passed)} of ${counted(calls.length, "call")} so far. Those to come are faint.`
      : "No calls.";
  }

  #matches() {
    const filter = byId("call-filter").value.trim().toLowerCase();
    const id = byId("only-selected").checked ? this.view.selected : null;
    if (filter !== this.#found.filter || id !== this.#found.id) {
      const has = (text) => text.toLowerCase().includes(filter);
      const passes = (call) => (id === null || call.id === id) && (has(call.name) || has(call.text));
      this.#found = { filter, id, calls: this.recording.calls.filter(passes) };
    }
    return this.#found.calls;
  }

  #makeRow({ at, id, name, text }) {
    const link = (label, onclick) => element("button", { className: "link", onclick }, label);
    const typeName = this.recording.lifeOf(id, at)?.type.name ?? "Actor";
    return element(
      "div",
      {},
      link(seconds(at), () => this.view.seek(at)),
      link(`${typeName} ${id}`, () => this.view.select(id)),
      element("span", {}, name),
      element("div", { className: "value" }, text),
    );
  }
}
