"""A report as plain text, Markdown, HTML or LaTeX. Each escapes the caller's text in its own way."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from app.reports.document import Cell, Figure, Report, Row, Table, printable

_WIDEST_COLUMN = 80
"""A longer cell sticks out, rather than having every other row padded to match."""
_WHOLE_PART = re.compile(r"[(<-]*[\d,]*n?")  # n/a lines up on its stroke.


def to_text(report: Report) -> str:
    notes = [
        textwrap.fill(printable(note), 100, subsequent_indent="  ", break_on_hyphens=False) for note in report.notes
    ]
    blocks = [printable(report.title), *("\n".join(_text_table(table)) for table in report.tables), "\n".join(notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text_table(table: Table) -> Iterator[str]:
    columns = [_text_column(cells, i < table.labels) for i, cells in enumerate(zip(*table.rows, strict=True))]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    rule = "-" * max(map(_width, lines))
    yield from (printable(table.title), rule)
    for part in filter(None, (table.header, table.body, table.footer)):
        yield from (*lines[: len(part)], rule)
        del lines[: len(part)]


def _text_column(cells: Sequence[Cell], is_label: bool) -> list[str]:
    """Cells of one width, with the figures lined up on their decimal points."""
    halves = {cell: _split_at_point(cell) for cell in cells if isinstance(cell, Figure)}
    left, right = (max((len(pair[side]) for pair in halves.values()), default=0) for side in (0, 1))
    texts = [
        printable(cell) if isinstance(cell, str) else halves[cell][0].rjust(left) + halves[cell][1].ljust(right)
        for cell in cells
    ]
    width = min(max(map(_width, texts)), _WIDEST_COLUMN)
    return [text + " " * (width - _width(text)) if is_label else " " * (width - _width(text)) + text for text in texts]


def _split_at_point(figure: Figure) -> tuple[str, str]:
    fraction = _WHOLE_PART.sub("", figure.text, count=1)
    return figure.text.removesuffix(fraction), fraction + "*" * figure.stars


def _width(text: str) -> int:
    """Terminal cells: two for a Chinese character, none for a combining accent."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|~$^#{}@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def to_markdown(report: Report) -> str:
    blocks = [f"**{_markdown(report.title.strip())}**"]
    for table in report.tables:
        # Markdown has one header row and no footer.
        header = [" ".join(filter(None, map(_markdown, cells))) for cells in zip(*table.header, strict=True)]
        marks = [":--" if i < table.labels else ":-:" if table.centred else "--:" for i in range(len(header))]
        lines = [header, marks, *([*map(_markdown, row)] for row in (*table.body, *table.footer))]
        blocks += [f"*{_markdown(table.title.strip())}*", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    if report.notes:
        blocks.append(" ".join(["Notes:", *map(_markdown, report.notes)]))
    return "\n\n".join(blocks) + "\n"


def _markdown(cell: Cell) -> str:
    if isinstance(cell, Figure):
        return html.escape(cell.text) + r"\*" * cell.stars
    return html.escape(_MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(cell)), quote=False)


# Attributes, not CSS: they survive a strict Content-Security-Policy and a paste, and any style sheet overrides them.
_RULES = 'frame="hsides" rules="groups" cellpadding="4"'


def to_html(report: Report) -> str:
    """A fragment to put in a page, in ASCII so that it also opens rightly as a file of its own."""
    lines = ['<div class="fitwire">', f'<p class="title"><strong>{_html(report.title)}</strong></p>']
    for table in report.tables:
        kind = ' class="centred"' if table.centred else ""
        lines += [f"<table{kind} {_RULES}>", f"<caption>{_html(table.title)}</caption>"]
        for tag, rows in {"thead": table.header, "tbody": table.body, "tfoot": table.footer}.items():
            if rows:
                lines += [f"<{tag}>", *(_html_row(row, table, tag == "thead") for row in rows), f"</{tag}>"]
        lines.append("</table><br>")
    if report.notes:
        lines.append(f'<p class="notes">{" ".join(map(_html, report.notes))}</p>')
    return "\n".join([*lines, "</div>\n"]).encode("ascii", "xmlcharrefreplace").decode()


def _html_row(row: Row, table: Table, is_header: bool) -> str:
    def element(position: int, cell: Cell) -> str:
        is_label = position < table.labels
        align = "left" if is_label else "center" if table.centred else "right"
        if cell and (is_header or is_label):
            kind = ' class="label"' if is_label else ""
            return f'<th scope="{"col" if is_header else "row"}"{kind} align="{align}">{_html(cell)}</th>'
        return f'<td align="{align}">{_html(cell)}</td>'

    return f"<tr>{''.join(element(position, cell) for position, cell in enumerate(row))}</tr>"


def _html(cell: Cell) -> str:
    if isinstance(cell, Figure):
        stars = f"<sup>{'*' * cell.stars}</sup>" if cell.stars else ""
        return html.escape(cell.text).replace("-", "&minus;") + stars
    return html.escape(printable(cell))


_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # In braces these cannot continue the \\ that ends the row before.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", '"': r"\texttt{\char34}"}
)


def to_latex(report: Report) -> str:
    """A float for each table; the first carries the title and the notes."""
    lines = [r"% Needs \usepackage{booktabs, graphicx}"]
    for position, table in enumerate(report.tables):
        titles = [report.title, table.title] if position == 0 else [table.title]
        lines += [r"\begin{table}[htbp]", r"\centering\small", rf"\caption{{{_latex('. '.join(titles))}}}\smallskip"]
        lines += _latex_table(table)
        if position == 0 and report.notes:
            notes = " ".join(map(_latex, report.notes))
            lines.append(rf"\par\smallskip\parbox{{0.8\linewidth}}{{\footnotesize \emph{{Notes:}} {notes}}}")
        lines += [r"\end{table}", ""]
    return "\n".join(lines)


def _latex_table(table: Table) -> Iterator[str]:
    numbers = len(table.rows[0]) - table.labels
    if table.centred:
        yield r"\setlength{\tabcolsep}{11pt}"  # Room for the stars, which take no width.
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{'l' * table.labels}{('c' if table.centred else 'r') * numbers}}}"
    for position, part in enumerate(filter(None, (table.header, table.body, table.footer))):
        yield r"\midrule" if position else r"\toprule"
        yield from (" & ".join(map(_latex, row)) + r" \\" for row in part)
    yield from (r"\bottomrule", r"\end{tabular}}")


def _latex(cell: Cell) -> str:
    if isinstance(cell, str):
        return re.sub("-(?=-)", "-{}", printable(cell).translate(_LATEX_SIGNS))
    if "n/a" in cell.text:
        return cell.text
    text = cell.text.replace(",", "{,}").replace("%", r"\%").replace("<", "{<}")
    text = re.sub(r"e([+-]\d+)", lambda power: rf"\times10^{{{int(power[1])}}}", text)
    return f"${text}$" + (rf"\rlap{{$^{{{'*' * cell.stars}}}$}}" if cell.stars else "")


MARKUPS: dict[str, Callable[[Report], str]] = {
    "text": to_text,
    "markdown": to_markdown,
    "html": to_html,
    "latex": to_latex,
}
