// What the user has made: strokes, an image, and examples. Each change can be undone.

const EMPTY = { tool: "pen", strokes: [], photo: null, examples: [] };
const MOST_STEPS = 200;
const MOST_EXAMPLES = 24;

export class Work {
  now = EMPTY;
  #past = [];
  #future = [];

  constructor(onChange) {
    this.onChange = onChange;
  }

  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }
  get isEmpty() { return !(this.now.strokes.length || this.now.photo || this.now.examples.length); }

  change(changes) {
    this.#past = [...this.#past.slice(-MOST_STEPS), this.now];
    this.#future = [];
    this.#become({ ...this.now, ...changes });
  }

  choose(tool) { this.#become({ ...this.now, tool }); }
  clear() { if (!this.isEmpty) this.change(EMPTY); }
  undo() { this.#step(this.#past, this.#future); }
  redo() { this.#step(this.#future, this.#past); }

  /** More like an image (1) or less (-1). The same again takes it back. */
  steer(item, sign) {
    const others = this.now.examples.filter((example) => example.id !== item.id);
    const added = this.signOf(item) === sign ? [] : [{ ...item, sign }];
    this.change({ examples: [...others, ...added].slice(-MOST_EXAMPLES) });
  }

  signOf(item) {
    return this.now.examples.find((example) => example.id === item.id)?.sign ?? 0;
  }

  #step(from, to) {
    if (!from.length) return;
    to.push(this.now);
    this.#become(from.pop());
  }

  #become(state) {
    const before = this.now;
    this.now = state;
    this.onChange(before);
  }
}
