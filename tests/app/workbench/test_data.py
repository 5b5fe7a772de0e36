"""Getting a file in."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect


def test_a_dropped_file_shows_its_columns_and_expires(bench, server):
    carried = bench.page.evaluate_handle(
        """() => {
            const carried = new DataTransfer();
            carried.items.add(new File(["y,town\\n1.5,Oslo\\n,Bergen\\n4,Oslo\\n"], "towns.csv"));
            return carried;
        }"""
    )
    with bench.page.expect_response(lambda response: response.status == 201) as stored:
        bench["#drop"].dispatch_event("drop", {"dataTransfer": carried})
    expect(bench["#column-rows tr"].first.locator("> *")).to_contain_text(["y", "number", "1", "1.5 to 4"])
    expect(bench["#column-rows tr"].last).to_contain_text("Bergen, Oslo")
    dataset = stored.value.json()
    lifetime = datetime.fromisoformat(dataset["expires_at"]) - datetime.now(UTC)
    assert timedelta(hours=7) < lifetime < timedelta(hours=9)

    bench.press("Delete it now")
    expect(bench["#welcome"]).to_be_visible()
    assert server.client.get(f"/v1/datasets/{dataset['id']}").status_code == 404


def test_an_ambiguous_file_leads_to_the_field_that_settles_it(bench):
    bench.send("price;n\n1,234;1\n2,500;2\n3,750;3\n")
    expect(bench["#data-activity .problem"]).to_contain_text("decimal")
    expect(bench.field("Decimal mark")).to_be_focused()
    bench.choose("Decimal mark", "Comma: 1.234,5")
    bench.press("Read the file again")
    expect(bench["#column-rows tr"].first).to_contain_text("1.234 to 3.75")
    expect(bench[".problem"]).to_have_count(0)


def test_a_note_on_the_reading_opens_its_field(bench):
    bench.send("y,when\n1,01/02/2024\n2,03/04/2024\n")
    expect(bench["#data-notes"]).to_contain_text("order of day, month and year")
    expect(bench.field("Encoding")).to_be_hidden()
    bench.choose("Date order", "Day, month, year")
    bench.press("Show all settings")
    bench.field("Missing values").fill("2")
    bench.press("Read the file again")
    expect(bench["#column-rows tr"].last).to_contain_text("2024-02-01 to 2024-04-03")
    expect(bench["#column-rows tr"].first).to_contain_text("1 to 1")


def test_every_upload_field_is_on_the_page(bench, server):
    body = server.client.get("/openapi.json").json()["paths"]["/v1/datasets"]["post"]["requestBody"]
    fields = body["content"]["multipart/form-data"]["schema"]["properties"].keys() - {"file", "ttl"}
    assert {field.get_attribute("name") for field in bench["#reading-form [name]"].all()} == fields


def test_a_refused_file_leaves_no_earlier_results(bench):
    bench.sample("football")
    bench.send("")
    expect(bench["#data-activity .problem"]).to_be_visible()
    expect(bench["#results"]).to_be_hidden()
    expect(bench["#model"]).to_be_hidden()
