// The Review page. One thing happens at a time, and a key counts only for a call that is on the
// screen. Any other key is answered with the reason why it was not used.
(() => {
  const RETRY_MS = 2000, ASKED_AT_ONCE = 20;
  // Nobody reads a call faster, so an earlier key was meant for the one before.
  const READING_MS = 250;
  const KEYS = { ArrowLeft: "←", ArrowRight: "→", u: "←", s: "→" };
  const BUSY = {
    loading: "the next call is not here yet",
    saving: "the last answer is still being saved",
    new: "this call had only just appeared",
    done: "there is no call to label",
  };
  const reviews = new Map(); // by address, so that a look at a trace loses nothing
  let review;

  const element = (id) => document.getElementById(id);
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const isOpen = (own) => own === review && own.address === greatAi.here() && element("review");

  function setState(own, state) {
    own.state = state;
    if (!isOpen(own)) return;
    element("review").dataset.state = state;
    const labelled = own.history.filter((step) => step.saved).length;
    element("review-count").textContent = `${labelled} labelled, ${own.history.length - labelled} skipped`;
  }

  // What happened last, and under it any keys that were not used since the last one that was.
  function say(own, tone, title, text) {
    if (title) own.message = greatAi.notice(tone, title, text);
    if (!isOpen(own)) {
      if (tone === "warning") greatAi.report("action", `Review: ${title}`, text);
      return;
    }
    const unused = own.unused && greatAi.notice("warning", "Not used", own.unused);
    greatAi.fill("review-status", [own.message, unused].filter(Boolean));
  }

  async function ask(own, name, question, seconds) {
    const body = { address: own.address, ...question };
    const unanswered = (error) => ({ refusal: `${greatAi.whyNot(error)} Try again.` });
    return greatAi.ask(`_review/${name}`, { body, seconds }).catch(unanswered);
  }

  // Resolves to the next call, to a refusal, or to nothing when no call is left.
  async function fetchNext(own) {
    for (;;) {
      if (!own.queue.length) {
        const sample = await ask(own, "sample", { passed: own.passed.size }, 120);
        if (sample.refusal) return sample;
        own.queue = sample.ids.filter((id) => !own.passed.has(id));
        if (!own.queue.length) return {};
      }
      const ids = own.queue.slice(0, ASKED_AT_ONCE);
      const next = await ask(own, "next", { ids });
      if (next.refusal) return next;
      const count = next.id ? ids.indexOf(next.id) : ids.length;
      for (const id of own.queue.splice(0, count)) own.passed.add(id);
      if (next.id) return next;
    }
  }

  function type(text) {
    const field = element("review-text");
    if (field) greatAi.place.fill(field, text);
  }

  function focus() {
    const field = element("review-text");
    const isTyped = field?.matches("input") && !document.querySelector("#review [data-label]");
    const hasKeyboard = matchMedia("(hover: hover)").matches;
    // Not on the last button, which Enter would press again.
    (isTyped && hasKeyboard ? field : element("review")).focus({ preventScroll: true });
  }

  async function showNext(own) {
    setState(own, "loading");
    let next, earlier;
    while (isOpen(own) && (next = await fetchNext(own)).refusal) {
      earlier ??= [own.message];
      if (isOpen(own)) greatAi.fill("review-call", null);
      say(own, "bad", "The next call could not be loaded", next.refusal.replace("Try again.", "This page keeps trying."));
      await pause(RETRY_MS);
    }
    if (!isOpen(own)) return setState(own, "left");
    if (earlier) [own.message] = earlier;
    say(own);
    own.id = next.id;
    own.checked = null;
    const end = greatAi.notice("info", "Nothing is left to review", "Every call of this period has feedback, or was skipped.");
    greatAi.fill("review-call", next.call ?? end);
    type(element("review-text")?.matches("textarea") ? (next.draft ?? "") : "");
    focus();
    // A phone has no room for the heading above a call and its buttons.
    const top = element("review").offsetTop - 8;
    scrollTo(0, matchMedia("(max-width: 900px)").matches ? top : Math.min(scrollY, top));
    setState(own, next.id ? "new" : "done");
    if (!next.id) return;
    await pause(READING_MS);
    if (own.state === "new" && own.id === next.id) setState(own, "ready");
  }

  async function label(own, answer) {
    setState(own, "saving");
    say(own, "plain", "Saving…");
    const reply = await ask(own, "label", { id: own.id, ...answer });
    if (reply.refusal) {
      say(own, "warning", "Not saved", reply.refusal);
      return isOpen(own) && own.hasMoved ? showNext(own) : setState(own, "ready");
    }
    own.queue.shift();
    if (reply.conflict) {
      say(own, "warning", "Not saved", reply.conflict);
    } else {
      own.history.push({ id: own.id, saved: reply.saved });
      say(own, "good", `Saved “${reply.words}”`);
    }
    await showNext(own);
  }

  async function skip(own) {
    own.passed.add(own.queue.shift());
    own.history.push({ id: own.id });
    say(own, "plain", "Skipped");
    await showNext(own);
  }

  async function undo(own) {
    const step = own.history.at(-1);
    if (!step) return say(own, "plain", "There is nothing to undo");
    setState(own, "saving");
    const reply = step.saved ? await ask(own, "undo", step) : {};
    const problem = reply.refusal ?? reply.conflict;
    if (!reply.refusal) own.history.pop();
    if (problem) {
      say(own, "warning", "Not undone", problem);
    } else {
      own.passed.delete(step.id);
      own.queue.unshift(step.id);
      say(own, "plain", "Undone");
    }
    await showNext(own);
  }

  function act(name, action, answer) {
    const own = review;
    const isShown = document.querySelector("#review-call [data-trace]")?.dataset.trace === own.id;
    const mayUndo = action === "undo" && ["ready", "new", "done"].includes(own.state);
    if (!isOpen(own) || !(mayUndo || (own.state === "ready" && isShown))) {
      own.unused = `“${name}” came while ${BUSY[own.state] ?? BUSY.loading}.`;
      return say(own);
    }
    own.unused = null;
    own.hasMoved = false;
    focus();
    ({ undo, skip, label, confirm: label })[action](own, answer);
  }

  function press(button) {
    const { action, label } = button.dataset;
    act(button.lastChild.textContent, action, label ? { label } : {});
  }

  // A slip must not make a new label, so what is not a known one takes a second Enter.
  function submit() {
    const text = element("review-text").value.trim();
    const known = [...element("review-text-labels").options].map((option) => option.value);
    if (!text) return act("Enter", "confirm", {});
    if (!known.length || known.includes(text) || review.checked === text) return act(text, "label", { text });
    review.checked = text;
    const same = known.filter((name) => name.toLowerCase() === text.toLowerCase());
    const alike = same.length ? same : known.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
    if (alike.length !== 1) return say(review, "warning", "Not saved yet", `“${text}” is not a known label. Send it again to save it.`);
    type(alike[0]);
    say(review, "info", "Not saved yet", `“${text}” was completed. Send it again to save it.`);
  }

  function onKey(event) {
    const { key, target } = event;
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (!element("review") || isShortcut || event.isComposing || target.closest(".address-form")) return;
    const isTyping = target.id === "review-text";
    // A key that is held down would label call after call.
    if (event.repeat && (!isTyping || key === "Enter")) {
      if (key === "Enter") event.preventDefault();
      return;
    }
    if (isTyping && key === "Escape") return element("review").focus();
    if (isTyping && key.length === 1 && !["ready", "new"].includes(review.state)) {
      // Its text would be taken for the answer to the next call.
      event.preventDefault();
      return act(key, "label");
    }
    if (isTyping && (target.value || !key.startsWith("Arrow") || event.repeat)) return;
    if (key === "Enter" && target.matches("a, button")) return;
    const name = key.length === 1 ? key.toLowerCase() : key;
    const button = [...document.querySelectorAll("#review [data-key]")].find((each) => {
      return each.dataset.key === (KEYS[name] ?? name);
    });
    if (button) {
      event.preventDefault();
      press(button);
    } else if (name === "t" && element("review-text")) {
      event.preventDefault();
      element("review-text").focus();
    } else if (key === "Enter" || (key.length === 1 && key !== " ")) {
      review.unused = `“${key}” is not a key of this page.`;
      say(review);
    }
  }

  document.addEventListener("keydown", onKey);

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("#review [data-action]");
    if (button) press(button);
  });

  document.addEventListener("submit", ({ target }) => target.id === "review-form" && submit());

  document.addEventListener("drawn", ({ detail }) => {
    if (!detail.isNew || !element("review")) return;
    const address = greatAi.here();
    if (!reviews.has(address)) reviews.set(address, { address, queue: [], history: [], passed: new Set() });
    review = reviews.get(address);
    review.hasMoved = true;
    // What is still under way shows the next call by itself.
    if (!["loading", "saving"].includes(review.state)) showNext(review);
  });
})();
