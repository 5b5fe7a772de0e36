"""The page in a browser, and files to give it."""

from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


class Workbench:
    """What a person does on the page. Fields are found by their labels."""

    def __init__(self, page):
        self.page = page

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def field(self, label):
        roles = [self.page.get_by_role(role, name=label, exact=True) for role in ("combobox", "textbox", "spinbutton")]
        return roles[0].or_(roles[1]).or_(roles[2])

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def tick(self, *names):
        for name in names:
            self.page.get_by_role("checkbox", name=name, exact=True).check()

    def send(self, text, name="data.csv"):
        self["#file"].set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})

    def upload(self, frame, outcome=None, kind=None):
        self.send(frame.to_csv(index=False))
        expect(self["#dataset-name"]).to_have_text("data.csv")
        if outcome:
            self.choose("Outcome", outcome)
        if kind:
            self.choose("Kind of model", kind)

    def sample(self, name):
        self.press(name)
        self.wait_for_results()

    def open_options(self):
        self.page.get_by_text("Standard errors, weights and method").click()

    def fit(self):
        """Fits, waits for every panel, and returns the request that was sent."""
        with self.page.expect_request("**/v1/fit") as sent:
            self.press("Fit model")
        self.wait_for_results()
        return sent.value.post_data_json

    def wait_for_results(self):
        expect(self["#results"]).to_be_visible()
        expect(self[".progress"]).to_have_count(0)
        assert self[".problem"].all_inner_texts() == []
        expect(self["#stale"]).to_be_hidden()

    def sentences(self):
        return self["#sentences li"].all_inner_texts()


@pytest.fixture
def open_page(browser):
    """Opens the page at a URL. An uncaught error or a breach of the page's policy fails the test."""
    faults = []
    with ExitStack() as contexts:

        def open_at(url, prepare=lambda page: None, **options):
            options = {"viewport": {"width": 1400, "height": 900}, **options}
            page = contexts.enter_context(closing(browser.new_context(**options))).new_page()
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
            prepare(page)
            page.goto(url)
            return Workbench(page)

        yield open_at
    assert faults == []


@pytest.fixture
def bench(open_page, server):
    return open_page(server.url)


@pytest.fixture(scope="session")
def survey():
    random, n = np.random.default_rng(7), 600
    x, near, noise = random.normal(size=(3, n))
    union = random.integers(0, 2, n)
    educ = 12 + near + noise / 2
    latent = x - union + random.logistic(size=n)
    columns = {
        "x": x,
        "union": union,
        "region": random.choice(["east", "north", "south"], n),
        "firm": np.arange(n) % 60,
        "near": near,
        "educ": educ,
        "day": (np.datetime64("2020-01-01") + random.integers(0, 300, n)).astype(str),
        "w": random.integers(1, 4, n),
        "wage": np.exp(1 + educ / 10 + 0.4 * union + noise / 4),
        "smoker": np.where(latent > 0, "yes", "no"),
        "party": np.where(latent > 0, "left", "right"),
        "rating": np.array(["low", "mid", "high"])[np.digitize(latent, [-1, 1])],
        "visits": random.poisson(np.exp(0.5 + x / 3) * random.gamma(2, 0.5, n)),
    }
    return pd.DataFrame(columns).round(4)
