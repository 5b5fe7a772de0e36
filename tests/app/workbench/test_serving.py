"""How the page is served."""

import re

import pytest
from playwright.sync_api import expect


def test_the_page_needs_no_key_and_has_a_strict_policy(make_client):
    client = make_client(api_keys="secret")
    page = client.get("/")
    assert page.headers["content-type"].startswith("text/html")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|https?:", policy)
    for address in re.findall(r'(?:src|href)="([^"]+)"', page.text):
        assert not re.match(r"/|\w+:", address)
        assert client.get(f"/{address}").status_code == 200


@pytest.mark.parametrize("path", ["/nothing", "/js", "/js/nothing.js", "/__init__.py", "/v1/nothing"])
def test_other_paths_are_still_problems_even_for_a_browser(client, path):
    response = client.get(path, headers={"Accept": "text/html"})
    assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")


def test_it_works_behind_a_path_prefix(open_page, server):
    prefix, strays = f"{server.url}/tools/stats/", []

    def proxy(route):
        url = route.request.url
        if not url.startswith(prefix):
            strays.append(url)
        route.fulfill(response=route.fetch(url=url.replace(prefix, f"{server.url}/")))

    bench = open_page(prefix, lambda page: page.route(re.compile("^http"), proxy))
    bench.sample("football")
    expect(bench["#effects-plot img"]).to_be_visible()
    expect(bench["#snippet"]).to_contain_text(f"{prefix}v1/fit")
    assert strays == []


def test_a_key_is_asked_for_and_then_used_everywhere(open_page, start_server, survey):
    bench = open_page(start_server(api_keys="secret").url)
    key = bench["#key"]
    expect(key).to_be_focused()
    key.fill("wrong")
    key.press("Enter")
    expect(bench["#key-message"]).to_have_text("The server refused that key.")
    key.fill("secret")
    key.press("Enter")
    bench.upload(survey, "smoker")
    bench.tick("x", "union")
    bench.fit()
    expect(bench["#curve-plot img"]).to_be_visible()

    bench.page.reload()
    bench.press("data.csv")
    expect(bench["#dataset-size"]).to_have_text("600 rows, 13 columns")
    assert bench.page.evaluate("localStorage.length + document.cookie.length") == 0
