// The page "Labels": choosing a file, and sending it once for its columns and once to be added.
(() => {
  const PATIENCE_SECONDS = 900;
  const dash = (window.dash_clientside ??= {});
  const chosen = new WeakMap();
  let unmatched = "";
  let latest = 0;

  const element = (type, props) => ({ namespace: "dash_html_components", type, props });
  const show = (id, children) => dash.set_props(id, { children });

  function say(tone, title, text) {
    const words = element("Div", { children: [element("Strong", { children: title }), element("Div", { children: text })] });
    show("label-report", element("Div", { children: words, className: `notice ${tone}`, role: "status" }));
  }

  function base64Of(file) {
    return new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(file);
    });
  }

  // An answer is dropped if another file has been chosen, or the page left, in the meantime.
  async function send(form, path, fields) {
    const turn = ++latest;
    const body = { function: form.dataset.function, ...chosen.get(form), ...fields };
    const reply = await greatAi.ask(path, { body, seconds: PATIENCE_SECONDS }).catch((error) => ({ error }));
    if (turn !== latest || !form.isConnected) return;
    if (reply.error) return say("bad", "Not finished", `${greatAi.whyNot(reply.error)} It is safe to try again.`);
    if (reply.columns) show("label-columns", reply.columns);
    unmatched = reply.unmatched;
    show("label-report", reply.report);
  }

  async function choose(file) {
    const form = document.getElementById("label-form");
    if (!file || !form) return;
    latest++;
    show("label-file", file.name);
    show("label-columns", null);
    if (file.size > form.dataset.room) {
      return say("bad", "The file is too large", "Split it, or add it with the command great-ai feedback.");
    }
    say("info", "Reading the file", file.name);
    try {
      chosen.set(form, { name: file.name, content: await base64Of(file) });
    } catch {
      return say("bad", "The file cannot be read", "Choose it again.");
    }
    await send(form, "_label_columns");
  }

  function downloadUnmatched() {
    // Excel takes a CSV file for UTF-8 only if it begins with a byte order mark.
    const href = URL.createObjectURL(new Blob(["\ufeff", unmatched], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "unmatched.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  document.addEventListener("click", ({ target }) => {
    if (target.id === "label-unmatched") downloadUnmatched();
    if (target.id !== "label-file") return;
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => choose(input.files[0]);
    input.click();
  });

  for (const name of ["dragover", "drop"]) {
    document.addEventListener(name, (event) => {
      if (event.target.id !== "label-file") return;
      event.preventDefault();
      if (name === "drop") choose(event.dataTransfer.files[0]);
    });
  }

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.id !== "label-form") return;
    event.preventDefault();
    const button = form.querySelector("[type=submit]");
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    say("info", "Adding the labels", "A hundred thousand take some seconds.");
    const { ids, labels } = Object.fromEntries(new FormData(form));
    await send(form, "_labels", { ids, labels });
    button.ariaDisabled = null;
  });
})();
