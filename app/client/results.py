"""What every answer can do: print itself, become a table or a plot, and be saved."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from app import reports
from app.client.errors import problem, typed
from app.reports.document import Reply

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reported:
    """Tables and plots are made here from the reply, by the server's own code, so none needs another fit."""

    endpoint: str
    reply: Reply
    """The server's answer as it came."""
    at_means = False

    def summary(self, format: str = "text") -> str:
        """The result as `text`, `markdown`, `html`, `latex`, `csv`, `json` or `svg`."""
        if format == "png":
            raise problem("invalid_request", 'A PNG is not text. Use `save("plot.png")` or `figure()`.')
        return self._written(format).decode()

    def save(self, path: str | Path) -> None:
        """Write a table or a plot, by the name's ending: .txt, .md, .html, .tex, .csv, .json, .svg or .png."""
        with typed():
            Path(path).write_bytes(self._written(reports.format_of(path)))

    def figure(self) -> "Figure":
        """The plot as a Matplotlib figure, to show in a notebook or to change."""
        from app.reports.charts import chart_of
        from app.reports.drawing import draw

        with typed():
            reports.check_format(self.endpoint, "png")
            return draw(chart_of(self.endpoint, self.reply, self.at_means))

    def _written(self, format: str) -> bytes:
        with typed():
            return reports.write(self.endpoint, self.reply, format, self.at_means)


class Result(Reported, pd.DataFrame):
    """A tidy DataFrame that remembers its reply. Frames derived from it are plain ones."""

    _metadata = ["endpoint", "reply", "at_means"]  # noqa: RUF012

    @classmethod
    def of(cls, frame: pd.DataFrame, endpoint: str, reply: Reply, at_means: bool = False) -> "Result":
        result: Any = cls(frame)
        result.endpoint, result.reply, result.at_means = endpoint, reply, at_means
        result.attrs["notes"] = reply["notes"]
        return result  # type: ignore[no-any-return]
