// Making and filling elements. Text only ever becomes a text node, so a game's text is never markup.

/** As in the network profile: these can be told apart with the common kinds of colour blindness. */
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2e"];

const byId = (id) => document.getElementById(id);
const colourOf = (type) => COLOURS[type.index % COLOURS.length];
const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(type) {
  return element("span", { className: "swatch", style: `background: ${colourOf(type)}` });
}

/** As `--at` takes it. Rounding up keeps it from falling before its tick. */
function seconds(time) {
  return `${(Math.ceil(time / 1000) / 1000).toFixed(3)} s`;
}

/** As minutes and seconds: 12:03.4. */
function clock(time) {
  const tenths = Math.round(time / (SECOND / 10));
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/**
 * Fills an element with a row for each item. An item keeps its row while it is listed, so that
 * playing does not take a button from under a click, or the focus from the keyboard.
 */
class Rows {
  #rows = new Map();

  constructor(parent, makeRow) {
    this.parent = parent;
    this.makeRow = makeRow;
  }

  /** Gives the rows, in the order of `items`. */
  show(items) {
    const rows = new Map(items.map((item) => [item, this.#rows.get(item) ?? this.makeRow(item)]));
    for (const [item, row] of this.#rows) {
      if (!rows.has(item)) row.remove();
    }
    let next = this.parent.firstChild;
    for (const row of rows.values()) {
      if (row === next) next = next.nextSibling;
      else this.parent.insertBefore(row, next);
    }
    this.#rows = rows;
    return [...rows.values()];
  }
}
