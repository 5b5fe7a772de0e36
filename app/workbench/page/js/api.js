// Calls to the public API. Addresses are relative to the page, so that it works behind a path prefix.

import { apiKey, askForKey } from "./key.js";

export class Problem extends Error {
  constructor({ code, detail, names = [] }) {
    super(detail);
    Object.assign(this, { code, names });
  }
}

export const urlOf = (path) => new URL(`v1/${path}`, document.baseURI).href;

const authorization = () => (apiKey() ? { Authorization: `Bearer ${apiKey()}` } : {});

const noAnswer = () =>
  new Problem({ code: "no_answer", detail: "The server did not answer. Check that it is running, and try again." });

async function checked(response) {
  if (response.ok) return response;
  if (response.status === 401) {
    askForKey();
    throw new Problem({ code: "unauthorized", detail: "Enter a valid API key at the top of the page." });
  }
  if (response.headers.get("Content-Type") === "application/problem+json") throw new Problem(await response.json());
  throw new Problem({ code: "gateway", detail: `A proxy before the server answered with status ${response.status}.` });
}

export async function call(path, { headers, ...options } = {}) {
  const sending = fetch(urlOf(path), { ...options, headers: { ...authorization(), ...headers } });
  return checked(await sending.catch(() => Promise.reject(noAnswer())));
}

export function post(path, request, { signal }, accept = "*/*") {
  const headers = { "Content-Type": "application/json", Accept: accept };
  return call(path, { method: "POST", body: JSON.stringify(request), headers, signal });
}

/** Posts a request, passes its progress on, and returns the result. */
export async function compute(path, request, task) {
  const response = await post(path, request, task, "text/event-stream");
  for await (const { name, data } of events(response)) {
    if (name === "result") return data;
    if (name === "problem") throw new Problem(data);
    task.onProgress(data);
  }
  throw noAnswer();
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield { name, data: JSON.parse(data) };
    }
  }
}

/** Uses XMLHttpRequest, because fetch does not tell how much has been sent. */
export async function upload(file, fields, { signal, onProgress }) {
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) form.append(name, value);
  const request = new XMLHttpRequest();
  request.open("POST", urlOf("datasets"));
  for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => onProgress({ stage: "uploading", done: loaded, total });
  request.upload.onload = () => onProgress({ stage: "reading" });
  signal.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(form);
  });
  if (!request.status) throw noAnswer();
  const headers = { "Content-Type": request.getResponseHeader("Content-Type") };
  return (await checked(new Response(request.response, { status: request.status, headers }))).json();
}
