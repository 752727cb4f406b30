// Moving about the dashboard. Whatever a page shows follows from its address.
(() => {
  history.scrollRestoration = "manual";

  function go(address, how) {
    greatAi.place.leave(how);
    history[address === greatAi.here() ? "replaceState" : "pushState"]({}, "", address);
    dispatchEvent(new PopStateEvent("popstate")); // tells dcc.Location, and the listener below
  }

  addEventListener("popstate", ({ isTrusted }) => {
    if (isTrusted) greatAi.place.leave("history");
    greatAi.show();
  });

  function apply(form) {
    const options = new URLSearchParams(location.search);
    for (const name of ["page", "before", "all"]) options.delete(name);
    if (form.elements.period?.value) for (const name of ["since", "until"]) options.delete(name);
    for (const [name, value] of new FormData(form)) {
      value === "" ? options.delete(name) : options.set(name, value);
    }
    go(`${location.pathname}?${options}`, "form");
  }

  // The way up from a trace leads to the list as it was left.
  function followCrumb(link) {
    const functionOf = (url) => new URLSearchParams(url.search).get("function");
    const earlier = greatAi.place.latest((address) => {
      const url = new URL(address, location.origin);
      return url.pathname === link.pathname && functionOf(url) === functionOf(link);
    });
    earlier ? go(earlier, "history") : go(link.pathname + link.search, "link");
  }

  // A click anywhere in a row of traces is one on its link, unless it selected text.
  function clickedLink({ target }) {
    const row = getSelection().type === "Range" ? null : target.closest(".rows tbody tr");
    return target.closest("a[href]") ?? row?.querySelector("a");
  }

  function follow(event) {
    const link = clickedLink(event);
    const isOurs = link?.origin === location.origin && link.pathname.startsWith(greatAi.root);
    if (!isOurs || link.target || link.hasAttribute("download")) return;
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) {
      if (!link.contains(event.target)) window.open(link.href);
      return;
    }
    event.preventDefault();
    link.focus({ preventScroll: true });
    link.matches(".crumb") ? followCrumb(link) : go(link.pathname + link.search, "link");
  }

  document.addEventListener("click", follow, true);

  document.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.matches(".address-form")) apply(event.target);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".address-form select")) return;
    const awaitsValue = ["in", "is"].includes(target.name) && !target.form.elements.q.value;
    if (!awaitsValue) apply(target.form);
  });

  // A table of traces is one stop of the Tab key, and the arrow keys move within it.
  document.addEventListener("keydown", (event) => {
    if (!event.target.matches(".rows a")) return;
    const links = [...event.target.closest("tbody").querySelectorAll("a")];
    const place = links.indexOf(event.target);
    const moves = { ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: links.length - 1 };
    if (!(event.key in moves)) return;
    event.preventDefault();
    links[moves[event.key]]?.focus();
  });

  function moveTabStop() {
    const focused = document.activeElement;
    if (!focused.matches(".rows a")) return;
    for (const link of focused.closest("tbody").querySelectorAll("a")) link.tabIndex = link === focused ? 0 : -1;
  }

  document.addEventListener("focusin", moveTabStop);
  document.addEventListener("drawn", moveTabStop);

  greatAi.open = (address) => go(address, "link");
})();
