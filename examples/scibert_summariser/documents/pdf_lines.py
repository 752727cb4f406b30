"""The lines of a PDF with their type size and weight, as PDFium reads them."""

import ctypes
import re
import statistics
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import pypdfium2
from pypdfium2 import raw

from ..files import InputError
from .hyphens import LINE_END_HYPHEN

MAX_PAGES = 300
LINE = re.compile(rf"[^\r\n{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
BOLD_FONT = re.compile(rb"bold|medi|demi|black|cmbx|sfbx|\.B$|(?-i:[a-z]TB$)", re.I)
_pdfium = threading.Lock()  # PDFium is not thread-safe.


@dataclass(frozen=True)
class Line:
    """A printed line. `baseline` is in points from the foot of the page."""

    text: str
    page: int
    size: float
    baseline: float
    is_bold: bool


def read_lines(document: bytes, max_characters: int) -> list[Line]:
    """Read every line, in the order in which the file draws them."""
    lines: list[Line] = []
    try:
        with _pdfium, pypdfium2.PdfDocument(document) as pdf:
            characters = 0
            for number in range(len(pdf)):
                page = pdf[number].get_textpage()
                characters += page.count_chars()
                if len(pdf) > MAX_PAGES or characters > max_characters:
                    raise InputError(
                        f"The PDF has over {MAX_PAGES} pages or {max_characters:,} characters. "
                        "Send one paper."
                    )
                lines += _read_page(page, number)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted. Send a copy without a password.") from error
        raise InputError("The PDF is damaged. Download or export it again.") from error
    return lines


def _read_page(page: pypdfium2.PdfTextPage, number: int) -> Iterator[Line]:
    # One character for each of PDFium's indices, which its own extracted text does not promise.
    text = "".join(_character(page, index) for index in range(page.count_chars()))
    for match in LINE.finditer(text):
        for start, end in _split_off_bold_lead(page, text, *match.span()):
            marks = [index for index in range(start, end) if text[index].isalnum()]
            if not marks:
                continue
            samples = [marks[(len(marks) - 1) * quarter // 4] for quarter in range(5)]
            sizes, baselines = zip(*(_geometry(page, index) for index in samples), strict=True)
            # PDFium gives some characters as surrogate pairs, which this joins.
            words = " ".join(text[start:end].split()).encode("utf-16", "surrogatepass")
            yield Line(
                words.decode("utf-16", "ignore"),
                number,
                statistics.median(sizes),
                statistics.median(baselines),
                all(_is_bold(page, index) for index in samples),
            )


def _split_off_bold_lead(
    page: pypdfium2.PdfTextPage, text: str, start: int, end: int
) -> list[tuple[int, int]]:
    """Part a paragraph's bold heading from the first sentence, which shares its line."""
    letters = (index for index in range(start, end) if text[index].isalpha())
    regular = next((index for index in letters if not _is_bold(page, index)), start)
    if text[regular].isupper() and re.search(r"[A-Za-z]{3}", text[start:regular]):
        return [(start, regular), (regular, end)]
    return [(start, end)]


def _character(page: pypdfium2.PdfTextPage, index: int) -> str:
    code = raw.FPDFText_GetUnicode(page, index)
    if code == 2:
        return LINE_END_HYPHEN
    return chr(code) if code in (10, 13) or 32 <= code <= 0x10FFFF else " "


def _geometry(page: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(page, index, matrix)
    raw.FPDFText_GetCharOrigin(page, index, x, y)
    # Text on its side, such as arXiv's stamp, gets no height and so counts as small print.
    return round(raw.FPDFText_GetFontSize(page, index) * abs(matrix.d), 1), y.value


def _is_bold(page: pypdfium2.PdfTextPage, index: int) -> bool:
    font = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(page, index, font, len(font), None)
    return bool(BOLD_FONT.search(font.value))
