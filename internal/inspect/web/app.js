// The page's state: what the address asks for, and what has been loaded for it.
"use strict";

/**
 * @param {Child} content
 * @param {boolean} [error]
 */
function notify(content, error) {
  const notice = byId("notice");
  const line = h("span", content);
  // An alert that is drawn again is read out again.
  if (line.textContent !== notice.textContent) redraw(notice, line);
  Object.assign(notice, { hidden: !line.textContent, className: error ? "error" : "" });
}

/** @param {unknown} error */
const fail = (error) => notify(textOfError(error), true);

class App {
  /** @type {Source} */
  source;
  /** @type {Run | undefined} */
  run;
  /** @type {View | undefined} */
  view;
  step = -1;
  // opened counts the conversations that have been opened.
  opened = 0;
  // whole means that long texts are shown in full.
  whole = false;

  address = new Address(() => this.update());
  chart = new Chart(this);
  reader = new Reader(this);
  search = new Search(this);
  /** @type {Follower | undefined} */
  follower;

  // line has the histories that the open conversation has been at. A link to any of them leaves it open.
  /** @type {Set<string | undefined>} */
  #line = new Set();
  /** @type {string | undefined} */
  #profile;
  // next, if set, is the history at which the open conversation is to be read again.
  /** @type {string | undefined} */
  #next;
  #busy = false;
  #stale = false;

  /** @param {ServerSource | FileSource} source */
  constructor(source) {
    this.source = source;
    if (source instanceof ServerSource) this.follower = new Follower(this, source);
    document.body.classList.toggle("has-server", !!this.follower);
    bindControls(this);
  }

  /** @param {Point[]} steps */
  wantedStep(steps) {
    const { step, at } = this.address.place;
    const named = parseInt(step ?? "") || (at ? firstStepFrom(steps, Number(at)) + 1 : steps.length);
    return clamp(named, 1, steps.length) - 1;
  }

  // While no step is named, the newest is shown.
  get following() {
    return !this.address.place.step && !this.address.place.at;
  }

  /** @type {(step: number) => Changes} */
  toStep = (step) => ({ step: step + 1, at: undefined, profile: this.follower && this.run?.profile });

  /**
   * pick shows a step without adding to the browser's history.
   * @param {number} step
   */
  pick(step) {
    this.address.amend(this.toStep(step));
    this.update();
  }

  // stay keeps the step that is being read when newer ones come.
  stay() {
    if (this.follower && this.following && this.view) this.pick(this.step);
  }

  follow() {
    // The run that goes furthest is followed, unless the reader has chosen another.
    const chosen = this.run?.profile !== this.run?.profiles[0]?.id;
    this.address.amend({ step: undefined, at: undefined, profile: chosen ? this.run?.profile : undefined });
    this.update();
  }

  /**
   * reread reads the open conversation again, at a history that it has gone on to.
   * @param {string} history
   */
  reread(history) {
    this.#next = history;
    return this.update();
  }

  // leave has the next history be opened afresh, even if the open conversation has passed through it.
  leave() {
    this.#line = new Set([this.run?.history]);
  }

  get busy() {
    return this.#busy;
  }

  // update catches up with the address. Calls that come meanwhile are answered by one more round.
  async update() {
    this.#stale = true;
    if (this.#busy) return;
    document.body.ariaBusy = String((this.#busy = true));
    for (let retried = false; this.#stale;) {
      this.#stale = false;
      try {
        await this.#show();
      } catch (error) {
        if (error instanceof ChangedError && this.run && !retried) {
          retried = this.#stale = true;
          this.#next = this.run.history;
        } else {
          fail(error);
        }
      }
    }
    this.#busy = false;
    document.body.ariaBusy = String(this.search.running);
  }

  async #show() {
    const { address, follower } = this;
    if (follower && !address.place.history) {
      const first = await follower.list.first();
      if (!first) return notify('No conversations are stored yet. "pleat proxy", "pleat fold" and "pleat replay" store them, and they will show here.');
      address.amend({ history: address.place.history ?? first });
    }
    const before = this.run;
    const run = await this.#readRun();
    const step = run.steps.length ? this.wantedStep(run.steps) : -1;
    const moved = step !== this.step;
    if (run !== before || moved || !this.view) {
      const view = step < 0 ? undefined : await this.source.view(run, step);
      Object.assign(this, { run, view, step });
      this.#showRun(run, run !== before, moved);
    }
    notify(this.#remark(run));
    showFollowing(this);
    this.search.update(run, address.place.query);
    await this.reader.show(run);
    this.chart.paint();
  }

  async #readRun() {
    const { history, profile } = this.address.place;
    const next = this.#next;
    this.#next = undefined;
    if (!this.run || !this.#line.has(history)) return this.#open(history, profile);
    const otherRun = profile !== this.#profile && profile !== this.run.profile;
    this.#profile = profile;
    if (!next && !otherRun) return this.run;
    const run = await this.source.overview({ history: next ?? this.run.history, profile });
    this.#reached(run);
    return run;
  }

  /**
   * @param {string} [history]
   * @param {string} [profile]
   */
  async #open(history, profile) {
    byId("dashboard").hidden = byId("reader").hidden = true;
    this.run = this.view = undefined;
    this.opened++;
    this.#line = new Set([history]);
    this.#profile = profile;
    notify("Reading the conversation…");
    const run = await this.source.overview({ history: history && (await this.follower?.begin(history)), profile });
    this.#reached(run);
    this.chart.fit();
    return run;
  }

  /** @param {Run} run */
  #reached(run) {
    // The reader may have gone elsewhere meanwhile.
    if (this.follower && this.#line.has(this.address.place.history)) this.address.amend({ history: run.history });
    this.#line.add(run.history);
  }

  /**
   * @param {Run} run
   * @param {boolean} read is set if the run has just been read.
   * @param {boolean} moved is set if the step has changed.
   */
  #showRun(run, read, moved) {
    byId("reader").hidden = false;
    byId("dashboard").hidden = !this.view;
    if (read) {
      showHeading(run);
      this.follower?.list.mark(run);
    }
    if (!this.view) return;
    if (read) showTotals(run);
    showStep(run, this.step, moved);
    showReasons(this, run, this.view);
    if (moved) this.chart.follow(run.steps[this.step].at);
  }

  /**
   * @param {Run} run
   * @returns {Child}
   */
  #remark(run) {
    if (run.successor) return ["A hook has replaced this history. ", this.address.anchor("link", toConversation(run.successor), "See what was sent instead")];
    return this.follower?.remark(run) ?? (!run.steps.length && "No view has been taken of this conversation yet. Its messages are under History.");
  }
}

function main() {
  setTheme();
  try {
    const app = new App(openSource());
    app.update().then(() => app.follower?.start());
  } catch (error) {
    fail(error);
    document.body.ariaBusy = "false";
  }
}
