// Keeps the page at the address drawn and up to date, and never lets an old one pass for new.
(() => {
  const REFRESH_MS = 10_000, RETRY_MS = 2000, PENDING_MS = 1000, SLOW_MS = 8000, LONGEST_HOLD_MS = 60_000;
  const LEAST_PATIENCE_SECONDS = 30, MOST_PATIENCE_SECONDS = 960;
  const dash = (window.dash_clientside ??= {});

  let shown = {}; // the `address`, the `digest` of its live part, and `at` what time it was true
  let needsFrame = true;
  let patience = LEAST_PATIENCE_SECONDS;
  let request, timer;
  let frames = 0;

  function warn(title, text) {
    const isThisPage = shown.address === greatAi.here();
    const time = shown.at?.toISOString().slice(11, 19);
    const age = isThisPage ? `What you see is from ${time} UTC.` : "The page is not loaded yet.";
    greatAi.report("page", title, `${age} ${text}`);
    document.body.classList.add("stale");
  }

  // Redrawing would take away the text that somebody is about to copy.
  function isHeld() {
    const selection = getSelection();
    const isSelecting = selection.type === "Range" && document.getElementById("live").contains(selection.anchorNode);
    return !needsFrame && isSelecting && new Date() - shown.at < LONGEST_HOLD_MS;
  }

  function draw(address, page) {
    if ("live" in page && !("frame" in page) && isHeld()) return;
    greatAi.place.beforeDrawing();
    if ("frame" in page) {
      // A new key makes every field start anew, also where the address is the same.
      const props = { children: page.frame, key: `frame-${++frames}`, disable_n_clicks: true };
      page.frame = { namespace: "dash_html_components", type: "Div", props };
      needsFrame = !page.has_frame;
    }
    shown = { address, digest: page.digest, at: new Date() };
    document.body.classList.toggle("stale", Boolean(page.trouble));
    greatAi.report("page", page.trouble, "What you see may be out of date. This page keeps trying.");
    dash.set_props("page", { data: { ...page, address, at: shown.at.getTime() } });
  }

  async function refresh(early) {
    request?.abort();
    clearTimeout(timer);
    const { signal } = (request = new AbortController());
    const address = greatAi.here();
    const question = needsFrame ? { address } : { address, digest: shown.digest };
    const slow = setTimeout(() => {
      if (!signal.aborted) warn("The service is slow to answer", "This page is still waiting.");
    }, SLOW_MS);
    document.body.classList.toggle("loading", shown.address !== address);
    let pause = REFRESH_MS;
    try {
      const page = (await early) ?? (await greatAi.askForPage(question, { seconds: patience, signal }));
      if (signal.aborted) return;
      patience = LEAST_PATIENCE_SECONDS;
      draw(address, page);
    } catch (error) {
      if (signal.aborted) return;
      // A search of every trace may truly need longer, and must not be cut short for ever.
      if (error.name === "AbortError") patience = Math.min(patience * 2, MOST_PATIENCE_SECONDS);
      const isRefused = [401, 403].includes(error.status);
      warn("The service is not answering", isRefused ? greatAi.whyNot(error) : "This page keeps trying.");
      pause = isRefused ? REFRESH_MS : RETRY_MS;
    } finally {
      clearTimeout(slow);
    }
    document.body.classList.remove("loading");
    request = null;
    timer = setTimeout(() => document.hidden || refresh(), pause);
  }

  // A page that has left something to be worked out asks again soon.
  document.addEventListener("drawn", () => {
    if (request || !document.querySelector("#live .pending")) return;
    clearTimeout(timer);
    timer = setTimeout(() => document.hidden || refresh(), PENDING_MS);
  });

  // A hidden tab is not refreshed, so it is pale until its first answer.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden || !shown.address) return;
    if (new Date() - shown.at > REFRESH_MS + SLOW_MS) document.body.classList.add("stale");
    if (!request) refresh();
  });

  const div = (className, children) => {
    return { namespace: "dash_html_components", type: "Div", props: { className, children } };
  };

  Object.assign(greatAi, {
    // As `notice` in parts.py, for when the service cannot be asked to draw one.
    notice(tone, title, text) {
      const strong = { namespace: "dash_html_components", type: "Strong", props: { children: title } };
      const notice = div(`notice ${tone}`, div("", [strong, div("", text)]));
      notice.props.role = "alert";
      return notice;
    },
    fill(id, children) {
      if (document.getElementById(id)) dash.set_props(id, { children });
    },
    show() {
      needsFrame = true;
      patience = LEAST_PATIENCE_SECONDS;
      greatAi.report("action");
      refresh();
    },
    // Dash draws it last, so its effect runs once the page is in the document.
    Updated({ page }) {
      React.useEffect(() => greatAi.place.afterDrawing(page.address, page.isNew), [page.at]);
      return page.text ?? null;
    },
  });

  dash.greatAi = {
    ...dash.greatAi,
    start: () => void refresh(greatAi.firstPage),
    spread(page) {
      const about = { address: page.address, at: page.at, isNew: "frame" in page, text: page.updated };
      const updated = { namespace: "greatAi", type: "Updated", props: { page: about } };
      const parts = ["header", "frame", "live"].map((name) => (name in page ? page[name] : dash.no_update));
      return [...parts, updated];
    },
  };
})();
