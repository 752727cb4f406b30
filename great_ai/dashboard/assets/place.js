// Somebody's place in a page: the focus, the scroll and what was typed. Drawing a page replaces
// its elements, and Back draws it anew, so the place is noted before and put back after.
(() => {
  const MOST_PAGES = 50;
  const FOCUSABLE = "a[href], button, input, select, textarea";
  const FIELDS = "#frame :is(input:not([type=password], [type=file]), select, textarea):not(#review *)";
  const SWITCHES = "#frame form [aria-pressed]";
  const left = new Map();
  let drawn, focus, arrival;

  const all = (selector) => [...document.querySelectorAll(selector)];
  const nameOf = (element) => element.name || element.id || element.textContent;

  function noteFocus() {
    const element = document.activeElement;
    if (!element?.matches(FOCUSABLE)) return null;
    const { tagName } = element;
    const name = nameOf(element);
    const position = all(tagName).filter((each) => nameOf(each) === name).indexOf(element);
    return { tagName, name, position, href: element.getAttribute("href") };
  }

  function findAgain({ tagName, name, position, href }) {
    const namesakes = all(tagName).filter((each) => nameOf(each) === name);
    const same = namesakes.filter((each) => each.getAttribute("href") === href);
    return same.length === 1 ? same[0] : namesakes[position];
  }

  function fill(field, value) {
    if (field.value === value) return;
    // React hears only of a value that is set past its own setter.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, value);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function focusHeading() {
    const heading = document.querySelector("main h1, main h2");
    heading?.setAttribute("tabindex", "-1");
    heading?.focus({ preventScroll: true });
  }

  function goBackTo(place) {
    for (const field of all(FIELDS)) {
      if (place.typed.has(nameOf(field))) fill(field, place.typed.get(nameOf(field)));
    }
    all(SWITCHES).forEach((button, index) => button.setAttribute("aria-pressed", place.pressed[index]));
    scrollTo(0, place.scroll);
    focus = place.focus;
  }

  (window.greatAi ??= {}).place = {
    // `how` is "link", "history" for Back and Forward, or "form" for a form that changes the address.
    leave(how) {
      arrival = how;
      if (!drawn) return;
      // What a filter's form holds now belongs to the next address.
      const fields = all(FIELDS).filter((field) => how !== "form" || !field.closest(".address-form"));
      const typed = new Map(fields.map((field) => [nameOf(field), field.value]));
      left.delete(drawn);
      const pressed = all(SWITCHES).map((button) => button.getAttribute("aria-pressed"));
      left.set(drawn, { scroll: scrollY, focus: noteFocus(), typed, pressed });
      if (left.size > MOST_PAGES) left.delete(left.keys().next().value);
      drawn = null;
    },
    beforeDrawing() {
      focus = noteFocus();
    },
    afterDrawing(address, isNew) {
      if (address !== greatAi.here()) return;
      const isReturn = isNew && arrival === "history" && left.has(address);
      if (isReturn) goBackTo(left.get(address));
      else if (isNew && arrival && arrival !== "form") scrollTo(0, 0);
      const target = focus && findAgain(focus);
      const hasMoved = document.activeElement.matches("td a") && document.activeElement !== target;
      if (isReturn || hasMoved || document.activeElement === document.body) {
        if (target) target.focus({ preventScroll: true });
        else if (arrival || focus) focusHeading();
      }
      drawn = address;
      arrival = null;
      document.dispatchEvent(new CustomEvent("drawn", { detail: { isNew, isReturn } }));
    },
    fill,
    // The latest address of a page that was left, with its filters.
    latest: (test) => [...left.keys()].findLast(test),
  };
})();
