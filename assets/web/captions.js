// Shows turns as bubbles, and keeps the newest in view unless the reader has scrolled back.

const NEAR_END_PX = 24;

export class Captions {
  #log;
  #bubbles = new Map();
  #following = true;
  #seen = "";

  constructor(log) {
    this.#log = log;
    // Resizing fires scroll events too. Only one at an unchanged size is the reader's.
    log.addEventListener("scroll", () => {
      if (this.#seen !== this.#size()) return this.#follow();
      this.#following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END_PX;
    });
    new ResizeObserver(() => this.#follow()).observe(log);
  }

  show(turns) {
    const kept = new Map(
      turns.map(({ id }) => [id, this.#bubbles.get(id) ?? document.createElement("p")]),
    );
    for (const [id, bubble] of this.#bubbles) if (!kept.has(id)) bubble.remove();
    this.#bubbles = kept;
    turns.forEach(({ id, speaker, text }, index) => {
      const bubble = kept.get(id);
      const shown = bubble.textContent;
      // Appended where possible, so that a screen reader says only what is new.
      if (!text.startsWith(shown)) bubble.textContent = text;
      else if (text !== shown) bubble.append(text.slice(shown.length));
      if (this.#log.children[index] === bubble) return;
      bubble.part = `caption ${speaker}`;
      this.#log.insertBefore(bubble, this.#log.children[index] ?? null);
    });
    this.#following ||= !turns.length;
    this.#follow();
  }

  #size() {
    return [this.#log.clientWidth, this.#log.clientHeight, this.#log.scrollHeight].join();
  }

  #follow() {
    if (this.#following) this.#log.scrollTop = this.#log.scrollHeight;
    this.#seen = this.#size();
  }
}
