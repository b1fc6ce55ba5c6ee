// Finds the elements at the end of a path of stages. `target.rs` writes the stages.
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();

const read = (element, attribute) => {
  if (attribute === "text") return [tidy(element.innerText ?? element.textContent)];
  if (attribute === "label") return [...(element.labels ?? [])].map((label) => tidy(label.innerText));
  if (attribute === "url") return [element.href];
  if (attribute === "src") return [element.src, element.getAttribute("src")];
  if (attribute === "value") return [element.value];
  return [element.getAttribute(attribute)];
};

const compile = ([kind, ...parts]) => {
  if (kind === "css") return (element) => element.matches(parts[0]);
  if (kind === "is") {
    const pattern = new RegExp(parts[1], parts[2]);
    return (element) => read(element, parts[0]).some((text) => text != null && pattern.test(text));
  }
  if (kind === "index") {
    let count = 0;
    return () => count++ === parts[0];
  }
  const tests = parts.map(compile);
  if (kind === "not") return (element) => !tests[0](element);
  return (element) => tests[kind === "or" ? "some" : "every"]((test) => test(element));
};

return arguments[0].reduce(
  ([parent], [kind, constraint]) => [...(parent?.querySelectorAll(kind) ?? [])].filter(compile(constraint)),
  [document],
);
