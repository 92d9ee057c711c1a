// Keeping up with a store that is in use.
"use strict";

const POLL_MILLISECONDS = 1000;
// The list is read again less often, since it takes in every conversation.
const LIST_MILLISECONDS = 10_000;
// A pause is at least so many times as long as the work before it.
const REST_FACTOR = 4;

class Follower {
  list;

  #app;
  #source;
  // since is the store's latest use at the last poll.
  /** @type {string | undefined} */
  #since;
  // offer is a branch that was not followed unasked.
  /** @type {Branch | undefined} */
  #offer;
  // listed is the store as the list has it, and due is when that may be read again for its growth alone.
  #listed = { used: "", conversations: -1, due: 0 };
  #failed = false;

  /**
   * @param {App} app
   * @param {ServerSource} source
   */
  constructor(app, source) {
    this.#app = app;
    this.#source = source;
    this.list = new ConversationList(app, source);
  }

  async start() {
    for (;;) {
      const began = performance.now();
      if (!document.hidden && !this.#app.busy) await this.#poll();
      await new Promise((wake) => setTimeout(wake, Math.max(POLL_MILLISECONDS, REST_FACTOR * (performance.now() - began))));
    }
  }

  /**
   * begin returns what a history has grown into by now.
   * @param {string} history
   */
  async begin(history) {
    const news = await this.#source.news({ history });
    this.#since = news.used;
    this.#offer = undefined;
    return news.next?.abandoned === 0 ? news.next.history : history;
  }

  // refresh also reads what no poll tells of, such as the state of the summary queue.
  async refresh() {
    const { run } = this.#app;
    await Promise.all([this.list.read().catch(fail), run ? this.#app.reread(run.history) : this.#app.update()]);
    await this.#poll();
  }

  async #poll() {
    const app = this.#app;
    const { run } = app;
    try {
      const news = await this.#source.news(run ?? {}, this.#since);
      if (app.run !== run || app.busy) return;
      const changed = news.used !== this.#since;
      const recovered = this.#failed;
      this.#since = news.used;
      this.#failed = false;
      if (run) await this.#keepUp(run, news);
      if (recovered || !run && changed) await app.update();
      await this.#keepList(news);
    } catch (error) {
      this.#failed = true;
      fail(error);
    }
  }

  /**
   * @param {Run} run
   * @param {News} news
   */
  async #keepUp(run, news) {
    const app = this.#app;
    const next = (this.#offer = news.next ?? this.#offer);
    if (next?.near && !this.#isRead(run.messages - next.abandoned)) {
      this.#offer = undefined;
      app.search.forgetFrom(run.messages - next.abandoned);
      await app.reread(next.history);
    } else if (news.stale || news.edition !== run.edition) {
      await app.reread(run.history);
    } else if (news.next) {
      await app.update();
    }
  }

  /**
   * isRead reports whether the reader is at a step or a message that goes past a length.
   * @param {number} length
   */
  #isRead(length) {
    const { following, run, step, reader } = this.#app;
    return !following && ((run?.steps[step]?.at ?? 0) > length || reader.showsFrom(length));
  }

  /** @param {News} news */
  async #keepList({ used, conversations }) {
    const listed = this.#listed;
    if (conversations === listed.conversations && (used === listed.used || performance.now() < listed.due)) return;
    await this.list.read({ inOrder: true });
    this.#listed = { used, conversations, due: performance.now() + LIST_MILLISECONDS };
  }

  /**
   * @param {Run} run
   * @returns {Child}
   */
  remark(run) {
    const offer = this.#offer;
    if (!offer) return undefined;
    const follow = linkButton("Follow it", () => {
      byId("stepper").focus({ preventScroll: true });
      this.#app.leave();
      this.#app.address.go(toConversation(this.#offer?.history));
    });
    return [`The conversation has gone on in another branch, without ${spanOf(run.messages - offer.abandoned, run.messages)}. `, follow];
  }
}

/** @param {App} app */
function showFollowing({ following, run, step }) {
  const newer = (run?.steps.length ?? 0) - 1 - step;
  Object.assign(byId("follow"), { ariaPressed: String(following), textContent: following ? "Following" : newer ? `${count(newer)} newer` : "Follow" });
}
