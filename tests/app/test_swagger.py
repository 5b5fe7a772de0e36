"""Swagger UI in a real browser."""

import pytest
from playwright.sync_api import expect

from openapi_examples import examples_for

PATIENCE = 30_000


@pytest.fixture
def open_docs(browser):
    """Opens the page, and fails the test if the page turns to anything but its own server."""
    outside = []
    page = browser.new_page()

    def keep_inside(route, url):
        if route.request.url.startswith(url):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    def open_at(server):
        page.route("**/*", lambda route: keep_inside(route, server.url))
        page.goto(f"{server.url}/docs")
        return page

    yield open_at
    page.close()
    assert outside == []


def execute(page, operation):
    with page.expect_response(lambda response: response.request.method == "POST") as sent:
        operation.get_by_role("button", name="Execute").click()
    return sent.value


def test_a_chosen_example_runs_unedited(open_docs, server):
    page = open_docs(server)
    operation = page.locator("#operations-Estimation-fit")
    operation.locator(".opblock-summary-control").click()
    example = examples_for("fit")["logit"]
    operation.locator(".examples-select select").first.select_option(label=example["summary"])
    assert execute(page, operation).request.post_data_json == example["value"]
    expect(operation.locator(".live-responses-table")).to_contain_text("1.858", timeout=PATIENCE)
    expect(page.locator(".errors-wrapper")).to_have_count(0)


def test_the_authorize_button_sends_the_key(open_docs, start_server):
    page = open_docs(start_server(api_keys="open-sesame"))
    operation = page.locator("#operations-Estimation-tabulate")
    operation.locator(".opblock-summary-control").click()
    assert execute(page, operation).status == 401
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill("open-sesame")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    assert execute(page, operation).status == 200


def test_the_file_picker_uploads(open_docs, server):
    page = open_docs(server)
    operation = page.locator("#operations-Datasets-uploadDataset")
    operation.locator(".opblock-summary-control").click()
    file = {"name": "small.csv", "mimeType": "text/csv", "buffer": b"y,x\n1,2\n3,5\n"}
    operation.locator("input[type=file]").set_input_files(file)
    assert execute(page, operation).json()["rows"] == 2
