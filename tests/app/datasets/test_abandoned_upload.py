import asyncio
from pathlib import Path

import httpx
import pytest


@pytest.mark.parametrize("leaves", [True, False])
def test_an_upload_is_kept_only_if_its_caller_stays_to_learn_the_id(make_client, leaves):
    app = make_client().app
    request = httpx.Request("POST", "http://fitwire.test/v1/datasets", files={"file": ("a.csv", b"x,y\n1,2\n3,4\n")})
    headers = [(name.lower(), value) for name, value in request.headers.raw]
    scope = {"type": "http", "method": "POST", "path": "/v1/datasets", "query_string": b"", "headers": headers}

    async def exchange():
        incoming, outgoing = asyncio.Queue(), asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": request.read()})
        if leaves:
            incoming.put_nowait({"type": "http.disconnect"})
        await app(scope, incoming.get, outgoing.put)

    asyncio.run(exchange())
    assert len(list(Path(app.state.settings.data_dir).rglob("*.arrow"))) == (0 if leaves else 1)
