// The list of actors, and the fields of the one that is selected.

/** More rows than this would slow playing down. The filter finds the rest. */
const MAX_ACTOR_ROWS = 500;

/**
 * Puts each member of an object on its own line, and a space after other commas and colons. It
 * works on the text, since parsing would round large numbers, and a value may have been cut short.
 */
function laidOut(json) {
  const isObject = json.startsWith("{");
  let depth = 0;
  return json.replace(/"(?:[^"\\]|\\.)*"?|[[\]{}]|[,:] ?/g, (token) => {
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (token[0] === "," && isObject && depth === 1) return ",\n ";
    else if (token[0] !== '"') return `${token[0]} `;
    return token;
  });
}

class ActorPanel {
  /** What was drawn last. Drawing it again would only spoil a selection of its text. */
  #drawn = {};

  constructor(recording, view) {
    this.recording = recording;
    this.view = view;
    this.rows = new Rows(byId("actor-list"), (life) =>
      element("button", { onclick: () => view.select(life.id) }, swatch(life.type), `${life.type.name} ${life.id}`),
    );
    byId("actor-filter").oninput = () => view.redraw();
  }

  draw(alive) {
    const { at } = this.recording.sampleAt(this.view.time);
    const { selected } = this.view;
    const filter = byId("actor-filter").value.trim().toLowerCase();
    const drawn = this.#drawn;
    if (at === drawn.at && selected === drawn.selected && filter === drawn.filter) return;
    this.#drawn = { at, selected, filter };
    this.#drawList(alive, at, filter);
    this.#drawSelected(at);
  }

  #drawList(alive, at, filter) {
    const has = (text) => text.toLowerCase().includes(filter);
    const matches = alive.filter(
      (life) => has(`${life.type.name} ${life.id}`) || life.fields(at).some((field) => has(field.value)),
    );
    const listed = matches.slice(0, MAX_ACTOR_ROWS);
    for (const [index, row] of this.rows.show(listed).entries()) {
      row.ariaPressed = listed[index].id === this.view.selected;
    }
    const share = filter ? `${grouped(matches.length)} of ` : "";
    const rest = listed.length < matches.length ? `; the first ${MAX_ACTOR_ROWS} are listed` : "";
    byId("actor-count").textContent = `${share}${counted(alive.length, "actor")}${rest}`;
  }

  #drawSelected(at) {
    const { selected } = this.view;
    const life = this.recording.lifeOf(selected, at);
    byId("actor-title").textContent = selected === null ? "" : `${life?.type.name ?? "Actor"} ${selected}`;
    byId("actor-life").replaceChildren(...this.#describe(life, at));

    const fields = life?.isAlive(at) ? life.fields(at) : [];
    const rows = fields.map((field) => {
      const isFresh = field.at === at && at !== life.start;
      const value = element("div", { className: "value" }, laidOut(field.value));
      const cells = [element("th", { scope: "row" }, field.name), element("td", {}, value)];
      return element("tr", isFresh ? { className: "fresh", title: "Changed in this sample" } : {}, ...cells);
    });
    byId("fields").replaceChildren(...rows);
  }

  /** Text and links that say when the selected actor is there. */
  #describe(life, at) {
    if (this.view.selected === null) return ["Choose an actor on the map or in the list to see its fields."];
    if (!life) return ["No sample has this actor."];
    const link = (time) => element("button", { className: "link", onclick: () => this.view.seek(time) }, seconds(time));
    const parts = [life.isAlive(at) ? "From " : "Not here now. From ", link(life.start)];
    if (life.reason !== null) parts.push(" until ", link(life.end), ` (${life.reason.replace("_", " ")})`);
    parts.push(life.value(OWNED, at) ? ". Owned by the viewer." : ".");
    return parts;
  }
}
