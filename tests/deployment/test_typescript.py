import json
import shutil

import pytest


def test_a_client_generated_from_the_schema_compiles_and_fits_a_model(program, run, repository, server, tmp_path):
    npm, node = program("npm"), program("node")
    folder = shutil.copytree(repository / "tests/deployment/typescript", tmp_path / "client")
    shutil.copy(repository / "docs/openapi.json", folder)
    run(npm, "ci", "--ignore-scripts", "--no-audit", "--prefer-offline", cwd=folder)
    run(npm, "run", "build", cwd=folder)
    found = json.loads(run(node, "fit.js", server.url, cwd=folder))
    # Three wins in four at home and one in four away.
    assert found == {"oddsRatio": pytest.approx(9), "probability": pytest.approx(0.75), "refusal": "unknown_column"}
