"""A purchase order as a PDF."""

import logging
from collections.abc import Sequence

from font_roboto import font_files
from fpdf import FPDF

from tminus.domain.words import one_line

logging.getLogger("fpdf").setLevel(logging.ERROR)

_WIDTHS = (34, 78, 18, 25, 25)
_ROW = 6


def render(
    title: str, above: Sequence[str], header: Sequence[str], rows: Sequence[Sequence[str]], below: Sequence[str]
) -> bytes:
    pdf = FPDF(format="A4")
    pdf.set_margins(15, 15)
    pdf.add_font("Roboto", fname=font_files["Roboto"])
    pdf.set_title(title)
    pdf.add_page()
    pdf.set_font("Roboto", size=18)
    pdf.cell(0, 14, title, new_x="LMARGIN", new_y="NEXT")
    pdf.set_font_size(9.5)
    for line in above:
        pdf.multi_cell(0, 5.5, one_line(line), new_x="LMARGIN", new_y="NEXT")
    pdf.ln(4)
    pdf.set_fill_color(235)
    _row(pdf, header, fill=True)
    for row in rows:
        if pdf.will_page_break(_ROW):
            pdf.add_page()
            _row(pdf, header, fill=True)
        _row(pdf, row, fill=False)
    pdf.ln(2)
    for line in below:
        pdf.cell(0, _ROW, line, align="R", new_x="LMARGIN", new_y="NEXT")
    return bytes(pdf.output())


def _row(pdf: FPDF, cells: Sequence[str], fill: bool) -> None:
    for column, (width, cell) in enumerate(zip(_WIDTHS, map(one_line, cells), strict=True)):
        # A title may be cut short. A code or a figure never is, so it gets smaller type instead.
        text = cell[:47] + "…" if column == 1 and len(cell) > 48 else cell
        excess = pdf.get_string_width(text) / (width - 2) if len(text) > width / 2.4 else 0
        pdf.set_font_size(9.5 / max(excess, 1))
        pdf.cell(width, _ROW, text, align="L" if column < 2 else "R", fill=fill)
        pdf.set_font_size(9.5)
    pdf.ln(_ROW)
