import errno

import pytest

CSV = b"y,x,town,note\n0,1.5,Bern,1\n1,,Chur,2\n1,3,Bern,oops\n0,4,bern,3\n"
FILE = {"file": ("shops.csv", CSV)}


def test_upload_describe_and_delete(client):
    reply = client.post("/v1/datasets", files=FILE, data={"ttl": "", "sheet": ""})
    assert reply.status_code == 201
    dataset = reply.json()
    assert (dataset["name"], dataset["rows"], dataset["expires_at"]) == ("shops.csv", 4, None)
    assert [(c["name"], c["type"], c["missing"], c["levels"] or c["range"]) for c in dataset["columns"]] == [
        ("y", "number", 0, [0, 1]),
        ("x", "number", 1, [1.5, 4]),
        ("town", "text", 0, ["Bern", "Chur", "bern"]),
        ("note", "mixed", 0, [1, 3]),
    ]
    assert dataset["preview"]["x"] == [1.5, None, 3, 4]
    similar, stray = dataset["notes"]
    assert (similar["code"], stray["code"]) == ("similar_levels", "stray_text")
    assert "'oops' in row 3" in stray["message"]
    address = reply.headers["Location"]
    assert client.get(address).json() == dataset
    assert [client.delete(address).status_code, client.get(address).status_code] == [204, 404]


def test_fields_settle_a_reading(client):
    file = {"file": ("a.txt", b"x\tz\n1,234\t-9\n2,345\t?\n")}
    assert client.post("/v1/datasets", files=file).json()["names"] == ["x"]
    fields = {"decimal": ",", "delimiter": "tab", "missing": ["-9", "?"], "ttl": "60"}
    dataset = client.post("/v1/datasets", files=file, data=fields).json()
    assert dataset["preview"] == {"x": [1.234, 2.345], "z": [None, None]}
    assert dataset["expires_at"].endswith("Z")


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        ({"files": FILE, "data": {"delimeter": ";"}}, "Did you mean 'delimiter'"),
        ({"files": FILE, "data": {"ttl": "0"}}, "`ttl`"),
        ({"files": FILE, "data": {"ttl": ["1", "2"]}}, "twice"),
        ({"files": FILE, "data": {"encoding": "rot13"}}, "text encoding"),
        ({"files": FILE, "data": {"delimiter": ";;"}}, "one ASCII character"),
        ({"files": {"data": ("a.csv", CSV)}}, "`file`"),
        ({"files": {"file": (None, CSV)}}, "`file`"),
        ({"content": CSV}, "multipart"),
        ({"content": CSV, "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
        ({"content": CSV, "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "cannot be read"),
    ],
)
def test_a_bad_form_is_told_why(client, request_parts, cause):
    problem = client.post("/v1/datasets", **request_parts).json()
    assert problem["code"] == "invalid_request"
    assert cause in problem["detail"]


def test_without_keys_only_samples_are_listed(client):
    client.post("/v1/datasets", files=FILE).raise_for_status()
    listed = client.get("/v1/datasets").json()["datasets"]
    assert [dataset["id"] for dataset in listed] == ["sample:keane", "sample:mroz", "sample:football"]
    assert client.get("/v1/datasets/sample:football").json()["rows"] == 310
    assert client.delete("/v1/datasets/sample:football").json()["code"] == "invalid_request"


def test_an_upload_is_seen_only_with_its_key_which_is_never_stored(make_client, tmp_path):
    client = make_client(api_keys="first-key,second-key", data_dir=str(tmp_path))
    first, second = ({"Authorization": f"Bearer {key}"} for key in ("first-key", "second-key"))
    address = client.post("/v1/datasets", files=FILE, headers=first).headers["Location"]
    assert [client.get(address, headers=key).status_code for key in (first, second, {})] == [200, 404, 401]
    assert [len(client.get("/v1/datasets", headers=key).json()["datasets"]) for key in (first, second)] == [4, 3]
    [stored] = tmp_path.rglob("*.arrow")
    assert b"first-key" not in stored.read_bytes() + bytes(stored)


def test_the_size_limit_also_holds_for_a_chunked_body(start_server):
    client = start_server(max_upload_bytes=100_000).client

    def chunks():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nx\n'
        yield from [b"1\n" * 50_000] * 20

    chunked = client.post("/v1/datasets", content=chunks(), headers={"Content-Type": "multipart/form-data; boundary=b"})
    sized = [client.post("/v1/datasets", files={"file": b"x\n" + b"1\n" * rows}) for rows in (50_000, 500_000)]
    for reply in (chunked, *sized):
        assert reply.status_code == 413
        assert "FITWIRE_MAX_UPLOAD_BYTES" in reply.json()["detail"]
    assert client.post("/v1/datasets", files={"file": b"x\n" + b"1\n" * 49_999}).status_code == 201


def test_a_disk_that_fills_while_the_file_arrives(client, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("starlette.datastructures.UploadFile.write", fill_disk)
    reply = client.post("/v1/datasets", files=FILE)
    assert (reply.status_code, reply.json()["code"]) == (507, "storage_full")


def test_a_fit_on_an_upload_equals_one_on_inline_data(client):
    identifier = client.post("/v1/datasets", files=FILE).json()["id"]
    inline = {"y": [0, 1, 1, 0], "x": [1.5, None, 3, 4]}
    model = {"type": "ols", "formula": "x ~ y"}
    fits = [client.post("/v1/fit", json={"data": data, "model": model}).json() for data in (identifier, inline)]
    assert fits[0]["coefficients"] == fits[1]["coefficients"]


def test_swagger_uploads_with_only_a_file_picked(server, browser, tmp_path):
    (tmp_path / "shops.csv").write_bytes(CSV)
    page = browser.new_page()
    page.goto(f"{server.url}/docs")
    page.get_by_text("Upload a file").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "shops.csv")
    with page.expect_response("**/v1/datasets") as reply:
        page.get_by_role("button", name="Execute").click()
    assert (reply.value.status, reply.value.json()["rows"], reply.value.json()["expires_at"]) == (201, 4, None)
