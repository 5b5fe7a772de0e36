"""Uses a running fitwire as a newcomer would, to show that its installation is whole.

usage: python check-installation.py URL
"""

import sys
import time
from contextlib import suppress
from html.parser import HTMLParser

import httpx


class Assets(HTMLParser):
    """The scripts, styles and icons that a page loads."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.links: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs).get({"script": "src", "link": "href"}.get(tag, ""))
        if link and not link.startswith("data:"):
            self.links.append(link)


def require(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {what}")
    print(f"ok: {what}")


def answers(client: httpx.Client, seconds: int = 120) -> bool:
    for _ in range(seconds):
        with suppress(httpx.TransportError):
            return client.get("/healthz").is_success
        time.sleep(1)
    return False


def check_pages(client: httpx.Client) -> None:
    for path, name in {"/docs": "Swagger UI", "/": "the workbench"}.items():
        page = client.get(path)
        links = [page.url.join(link) for link in Assets(page.text).links]
        whole = links and all(link.host == page.url.host and client.get(link).is_success for link in links)
        require(page.is_success and whole, f"{name} and its {len(links)} files")


def check_examples(client: httpx.Client) -> None:
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if body := methods.get("post", {}).get("requestBody", {}).get("content", {}).get("application/json"):
            replies = [client.post(path, json=example["value"]) for example in body["examples"].values()]
            require(replies and all(reply.is_success for reply in replies), f"{len(replies)} examples of {path}")


def check_own_data(client: httpx.Client) -> None:
    # Over a megabyte, so that the upload passes through the temporary folder.
    table = "y,x\n" + "0,0\n0,0\n0,0\n1,0\n0,1\n1,1\n1,1\n1,1\n" * 50_000
    upload = client.post("/v1/datasets", files={"file": ("table.csv", table)})
    require(upload.status_code == 201, "an upload")
    request = {"data": upload.json()["id"], "model": {"type": "logit", "formula": "y ~ x"}}
    effect = client.post("/v1/fit", json=request).json()["effects"][0]["estimate"]
    require(abs(effect - (3 / 4 - 1 / 4)) < 1e-9, "a fit on the upload")
    require(client.post("/v1/fit?format=png", json=request).content.startswith(b"\x89PNG"), "a plot")
    require("fitwire_requests_total" in client.get("/metrics").text, "metrics")


if __name__ == "__main__":
    with httpx.Client(base_url=sys.argv[1], timeout=120, trust_env=False) as client:
        require(answers(client), "the server answers")
        check_pages(client)
        check_examples(client)
        check_own_data(client)
