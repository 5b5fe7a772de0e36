// A request as code that runs as it stands. The API key is read from the environment, and never written out.

const LINE = 64;

/** `value` as a literal. JSON's strings and numbers are valid in all three languages; `dialect` has the rest. */
function literal(value, dialect = {}, indent = "") {
  const { constants = {}, key = JSON.stringify, step = "  " } = dialect;
  if (typeof value === "boolean" || value === null) return constants[value] ?? String(value);
  if (typeof value !== "object") return JSON.stringify(value);
  const isList = Array.isArray(value);
  const items = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => (isList ? "" : `${key(name)}: `) + literal(item, dialect, indent + step));
  const [open, close] = isList ? "[]" : "{}";
  const flat = open + items.join(", ") + close;
  if (flat.length + indent.length <= LINE && !flat.includes("\n")) return flat;
  return `${open}\n${items.map((item) => indent + step + item).join(",\n")}\n${indent}${close}`;
}

const PYTHON = { constants: { true: "True", false: "False", null: "None" }, step: "    " };
// In a JavaScript literal, a plain "__proto__" key sets the prototype and would vanish from the request.
const JAVASCRIPT = { key: (name) => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name)) };

const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const lines = (...all) => all.filter((line) => line !== false).join("\n");

export const SNIPPETS = {
  curl: (url, request, withKey) =>
    lines(
      `curl ${forShell(url)} \\`,
      withKey && '  -H "Authorization: Bearer $FITWIRE_API_KEY" \\',
      "  -H 'Content-Type: application/json' \\",
      `  -d ${forShell(literal(request))}`,
    ),

  python: (url, request, withKey) =>
    lines(
      withKey && "import os\n",
      "import httpx\n",
      `request = ${literal(request, PYTHON)}`,
      "response = httpx.post(",
      `    ${JSON.stringify(url)},`,
      "    json=request,",
      withKey && '    headers={"Authorization": "Bearer " + os.environ["FITWIRE_API_KEY"]},',
      "    timeout=None,",
      ")",
      "print(response.text)",
    ),

  javascript: (url, request, withKey) =>
    lines(
      `const request = ${literal(request, JAVASCRIPT)};`,
      `const response = await fetch(${JSON.stringify(url)}, {`,
      '  method: "POST",',
      "  headers: {",
      '    "Content-Type": "application/json",',
      withKey && "    Authorization: `Bearer ${process.env.FITWIRE_API_KEY}`,",
      "  },",
      "  body: JSON.stringify(request),",
      "});",
      "console.log(await response.text());",
    ),
};
