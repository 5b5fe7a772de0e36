"""The `fitwire` command. Each subcommand imports what it needs only when it runs."""

import argparse
import atexit
import gc
import json
from collections.abc import Sequence
from importlib.metadata import version

from app.command.arguments import describe as describe_fit


def _fit(arguments: argparse.Namespace) -> int:
    gc.set_threshold(100_000)  # Most of a short run is imports, and collecting their objects is wasted time.
    atexit.register(gc.freeze)
    from app.command.fit import run

    return run(arguments)


def _serve(arguments: argparse.Namespace) -> int:
    from app.serve import serve

    return serve(arguments.host, arguments.port, arguments.workers)


def _schema(_: argparse.Namespace) -> int:
    from app.main import app

    print(json.dumps(app.openapi(), indent=2))
    return 0


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError("must be from 0 to 65535")
    return int(text)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fitwire", description="Regression models and marginal effects over HTTP.")
    parser.add_argument("--version", action="version", version=f"fitwire {version('fitwire')}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)

    serve = commands.add_parser("serve", help="run the service", epilog="Settings are FITWIRE_ environment variables.")
    serve.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    serve.add_argument("--port", type=port, default=8000, help="0 picks a free one (default: %(default)s)")
    serve.add_argument("--workers", type=int, metavar="N", help="worker processes (default: one for each core)")
    serve.set_defaults(run=_serve)

    fit = commands.add_parser("fit", help="fit a model to a file, with no server")
    describe_fit(fit)
    fit.set_defaults(run=_fit)

    commands.add_parser("schema", help="print the OpenAPI schema").set_defaults(run=_schema)

    arguments = parser.parse_args(argv)
    status: int = arguments.run(arguments)
    return status
