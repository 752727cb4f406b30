// The form of "Try it": choosing files, and posting the arguments to /predict.
(() => {
  const dash = (window.dash_clientside ??= {});
  const chosenFiles = new WeakMap();

  function choose(field, files) {
    const chosen = [...files].slice(0, field.dataset.kind === "files" ? undefined : 1);
    if (!chosen.length) return;
    chosenFiles.set(field, chosen);
    field.querySelector(".upload").textContent = chosen.map((file) => file.name).join(", ");
  }

  document.addEventListener("click", ({ target }) => {
    if (!target.matches(".upload")) return;
    const field = target.closest(".argument");
    const input = document.createElement("input");
    Object.assign(input, { type: "file", multiple: field.dataset.kind === "files" });
    input.onchange = () => choose(field, input.files);
    input.click();
  });

  for (const name of ["dragover", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.target.matches?.(".upload")) return;
      event.preventDefault();
      choose(event.target.closest(".argument"), event.dataTransfer.files);
    });
  }

  document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
    if (key !== "Enter" || !(ctrlKey || metaKey) || !target.matches("textarea")) return;
    target.form.querySelector("[type=submit]").click();
  });

  document.addEventListener("submit", ({ target, timeStamp }) => {
    if (target.id === "prediction-form") dash.set_props("submitted", { data: timeStamp });
  });

  function whyNotJson(text) {
    try {
      JSON.parse(text);
      return null;
    } catch (error) {
      return error.message;
    }
  }

  // JSON is passed on as it was typed: parsing it here would round large numbers.
  function read(field) {
    const { name, kind, required } = field.dataset;
    if (kind.startsWith("file")) return chosenFiles.get(field)?.map((file) => ({ name, file })) ?? [];
    const control = field.querySelector("input, textarea, select");
    const text = control.value;
    const wasEmptied = Boolean(control.textContent);
    const keepsBlank = kind === "text" && (required === "True" || wasEmptied);
    if (!text.trim() && !keepsBlank) return [];
    const reason = kind === "text" ? "text" : whyNotJson(text);
    if (reason && kind === "json") return [{ problem: { loc: [name], msg: `Not JSON: ${reason}` } }];
    return [{ name, text, json: reason ? JSON.stringify(text) : text }];
  }

  function request(values) {
    if (!values.some((value) => value.file)) {
      const members = values.map(({ name, json }) => `${JSON.stringify(name)}:${json}`);
      return { headers: { "content-type": "application/json" }, body: `{${members}}` };
    }
    const body = new FormData();
    for (const { name, file, text } of values) body.append(name, file ?? text);
    return { body };
  }

  const refusal = (status, detail) => ({ status, body: JSON.stringify({ detail }) });

  async function post(form) {
    const values = [...form.querySelectorAll(".argument")].flatMap(read);
    const problems = values.flatMap((value) => value.problem ?? []);
    if (problems.length) return refusal(422, problems);
    const response = await fetch(form.dataset.address, { method: "POST", ...request(values) });
    const { status, statusText } = response;
    const body = await response.text();
    if (whyNotJson(body)) return refusal(response.ok ? 0 : status, statusText || "Not JSON.");
    if (new Blob([body]).size <= form.dataset.room) return { status, body };
    const { trace_id, detail } = JSON.parse(body);
    return { status, body: JSON.stringify({ trace_id, detail: detail?.slice(0, 200) }) };
  }

  dash.greatAi = {
    ...dash.greatAi,
    async predict(submitted) {
      const form = document.getElementById("prediction-form");
      const button = form.querySelector("[type=submit]");
      button.disabled = true;
      const unreachable = () => refusal(0, "The server did not answer. Is it still running?");
      const reply = await post(form).catch(unreachable);
      button.disabled = false;
      if (!form.isConnected) return dash.no_update;
      document.getElementById("answer").scrollIntoView({ block: "nearest", behavior: "smooth" });
      return { ...reply, submitted };
    },
  };
})();
