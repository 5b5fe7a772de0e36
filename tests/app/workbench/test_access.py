"""By keyboard, on a phone, and in either colour scheme."""

import re

import pytest
from playwright.sync_api import expect


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}.")


def test_by_keyboard_alone(bench, survey):
    page = bench.page
    with page.expect_file_chooser() as chooser:
        tab_to(page, bench["#file"])
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "a.csv", "mimeType": "text/csv", "buffer": survey.to_csv(index=False).encode()})
    expect(bench.field("Outcome")).to_be_focused()
    page.keyboard.type("smoker")
    tab_to(page, page.get_by_role("checkbox", name="union"))
    page.keyboard.press("Space")
    tab_to(page, bench["#fit"])
    page.keyboard.press("Enter")
    expect(bench["#result-title"]).to_be_focused()
    expect(bench["#result-title"]).to_have_text("Logit of smoker")
    bench.wait_for_results()
    tab_to(page, bench["#copy"])


def test_every_control_has_a_name(bench):
    bench.sample("keane")
    bench.open_options()
    controls = re.findall(
        r"- '?(?:button|checkbox|combobox|img|radio|spinbutton|textbox)\b(.*)", bench["body"].aria_snapshot()
    )
    assert len(controls) > 30
    assert [control for control in controls if not control.startswith(' "')] == []


def test_nothing_spills_over_the_edge_of_a_phone(open_page, server, survey):
    bench = open_page(server.url, viewport={"width": 360, "height": 700}, has_touch=True)
    long_name = "hours_worked_in_the_main_job_during_the_reference_week_of_the_survey"
    bench.upload(survey.rename(columns={"x": long_name}), "rating")
    bench.tick(long_name, "region")
    bench.open_options()
    bench.fit()
    expect(bench["#result-title"]).to_be_in_viewport()
    assert bench.page.evaluate("document.documentElement.scrollWidth") == 360


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(open_page, server, scheme):
    bench = open_page(server.url, color_scheme=scheme)
    bench.sample("keane")
    pairs = [(text, ".card") for text in ("#result-title", "#caveat", "#sentences span", ".saving button")]
    for text, ground in [*pairs, ("#fit", "#fit"), ("#fit-notes li", "#fit-notes li")]:
        ink = luminance(bench[text].first.evaluate("element => getComputedStyle(element).color"))
        paper = luminance(bench[ground].first.evaluate("element => getComputedStyle(element).backgroundColor"))
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5, text
        assert text == "#fit" or (ink > paper) == (scheme == "dark")
