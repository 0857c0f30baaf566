// The page's data, indexed so that any moment can be looked up without replaying those before it.
// `mod.rs` writes the data. Times are in microseconds, and ids and values are strings.

const SECOND = 1e6;
// The keys of an actor's values, as in `samples.rs`.
const OWNED = 0;
const PLACE = 1;
const FIRST_FIELD = 2;

/** How many items at the start of a sorted list pass `test`. */
function countWhile(list, test) {
  let low = 0;
  let high = list.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(list[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** One actor from its spawn to its end. An id that spawns again has another life. */
class Life {
  constructor(id, type, start) {
    this.id = id;
    this.type = type;
    this.start = start;
    this.end = Infinity;
    this.reason = null;
    /** For each key, the changes of its value as `{ at, value }`. */
    this.tracks = [];
  }

  isAlive(time) {
    return this.start <= time && time < this.end;
  }

  lastChange(key, time) {
    const track = this.tracks[key] ?? [];
    return track[countWhile(track, (change) => change.at <= time) - 1];
  }

  value(key, time) {
    return this.lastChange(key, time)?.value ?? null;
  }

  /** The fields that the recording has at `time`, each with the time of its last change. */
  fields(time) {
    return this.type.fields
      .map((name, index) => ({ name, ...this.lastChange(FIRST_FIELD + index, time) }))
      .filter((field) => typeof field.value === "string");
  }
}

class Recording {
  constructor(data) {
    this.from = data.from;
    this.to = data.to;
    this.types = data.types.map((type, index) => ({ ...type, index }));
    this.markers = data.markers.map(([at, , , name]) => ({ at, name }));
    this.calls = data.calls.map(([at, index, id, text]) => ({ at, name: data.callNames[index], id, text }));
    this.samples = [];
    this.lives = [];
    this.livesById = new Map();
    for (const sample of data.samples) this.#add(sample);
  }

  #add({ at, tick, levels, ended, spawned, values }) {
    this.samples.push({ at, tick, levels: levels ?? this.samples.at(-1).levels });
    for (const [id, reason] of ended) {
      const life = this.livesById.get(id).at(-1);
      life.end = at;
      life.reason = reason;
    }
    for (const [id, type] of spawned) {
      const life = new Life(id, this.types[type], at);
      this.lives.push(life);
      if (!this.livesById.has(id)) this.livesById.set(id, []);
      this.livesById.get(id).push(life);
    }
    for (const row of values) {
      const { tracks } = this.livesById.get(row[0]).at(-1);
      for (let index = 1; index < row.length; index += 2) {
        (tracks[row[index]] ??= []).push({ at, value: row[index + 1] });
      }
    }
  }

  /** The last sample at or before `time`. The first is at the start of the page, so there is one. */
  sampleAt(time) {
    return this.samples[countWhile(this.samples, (sample) => sample.at <= time) - 1];
  }

  aliveAt(time) {
    return this.lives.filter((life) => life.isAlive(time));
  }

  /** The latest life of an id that has begun by `time`, or else its first, if any sample has it. */
  lifeOf(id, time) {
    const lives = this.livesById.get(id) ?? [];
    return lives[Math.max(0, countWhile(lives, (life) => life.start <= time) - 1)];
  }
}
