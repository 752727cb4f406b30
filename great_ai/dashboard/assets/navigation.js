// Moving about the dashboard. Whatever a page shows follows from its address.
(() => {
  const NARROW = 720;
  const dash = (window.dash_clientside ??= {});

  // fetch() refuses every relative address on a page whose own holds a password.
  if (new URL(document.URL).password) {
    location.replace(location.origin + location.pathname + location.search);
  }

  function go(address) {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
  }

  function open(address) {
    go(address);
    scrollTo(0, 0);
  }

  function apply(form) {
    const options = new URLSearchParams(location.search);
    for (const name of ["page", "until", "all"]) options.delete(name);
    for (const [name, value] of new FormData(form)) {
      value === "" ? options.delete(name) : options.set(name, value);
    }
    go(`${location.pathname}?${options}`);
  }

  function fitColumns({ api }) {
    const isWide = innerWidth >= NARROW;
    if (api.isDestroyed() || api.getColumn("time").isVisible() === isWide) return;
    api.applyColumnState({
      state: [
        { colId: "time", hide: !isWide },
        { colId: "latency", hide: !isWide },
        { colId: "feedback", flex: isWide ? 2 : 3 },
      ],
    });
  }

  document.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.matches(".address-form")) apply(event.target);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".address-form select")) return;
    const awaitsValue = ["in", "is"].includes(target.name) && !target.form.elements.q.value;
    if (!awaitsValue) apply(target.form);
  });

  dash.greatAi = {
    ...dash.greatAi,
    tickIfWatched(tick) {
      const isSelecting = getSelection().type === "Range";
      return document.hidden || isSelecting ? dash.no_update : tick;
    },
    // Plotly takes as long to load as the server takes to answer. A hidden graph starts it early.
    loadPlotlyEarly(pathname, search) {
      const hasPlots = /\/dashboard\/?(quality|drift)?$/.test(pathname) || /view=plot/.test(search);
      if (!hasPlots || window.Plotly) return null;
      const props = { config: { staticPlot: true } };
      return { namespace: "dash_core_components", type: "Graph", props };
    },
    openPoint: (click) => click && open(click.points[0].customdata),
  };

  Object.assign((window.dashAgGridFunctions ??= {}), {
    openTrace({ data, event }) {
      const isOtherKey = event.type === "keydown" && event.key !== "Enter";
      if (isOtherKey || event.target.closest("a")) return;
      event.ctrlKey || event.metaKey ? window.open(data.address) : open(data.address);
    },
    fitColumns,
  });

  Object.assign((window.dashAgGridComponentFunctions ??= {}), {
    TwoLines: ({ value }) => React.createElement("span", { className: "cell", title: value }, value),
    TraceLink({ value, data, api }) {
      // The grid's listeners are added too late to hear of its first size.
      React.useEffect(() => void setTimeout(fitColumns, 0, { api }), [api]);
      const onClick = (event) => {
        if (event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        open(data.address);
      };
      return React.createElement("a", { href: data.address, onClick }, value);
    },
  });
})();
