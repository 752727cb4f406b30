"""Finds the title, headings and prose of a LaTeX source."""

import re

from great_ai.utilities import clean

from ..files import InputError
from ..papers import Block

SIGN = re.compile(r"^[ \t]*\\(documentclass|begin\{(document|abstract)\}|(sub)*section\b)", re.M)
# Each form gives way at the end of the text, so an unclosed one costs a single pass.
NOT_PROSE = re.compile(
    r"\\begin\{((?:\w*(?:figure|table)|tabularx?|algorithm|tikzpicture|equation|displaymath|align"
    r"|eqnarray|gather|multline|verbatim|lstlisting|minted|comment|\w*keywords?|CCSXML)\*?)\}"
    r".*?(?:\\end\{\1\}|\Z)|(?<!\\)\\\[.*?(?:\\\]|\Z)|\\iffalse\b.*?(?:\\(?:else|fi)\b|\Z)",
    re.S,
)
COMMENT = re.compile(r"(\\(?:url|href)\{[^{}\s]*\}|\\verb\|[^|\n]*\||\\.)|%.*(?:\n(?![ \t]*\n))?")
FORMULA = re.compile(r"(\\.)|\$\$[^$]*\$\$|\$((?:[^$\\]|\\.){1,500}+)\$", re.S)
END = re.compile(
    r"\\(?:bibliography\{|printbibliography|appendix\b|end\{document\}"
    r"|begin\{(?:thebibliography|acks?|acknowledge?ments?)\})"
)
OPTIONS = r"(?:\s?\[[^][]{0,200}\]){0,2}"
SHORTHAND = re.compile(
    r"\\(?:(?:re)?newcommand\*?\{?|def)\\([A-Za-z]+)\}?\{((?:[^{}#]|\{[^{}#]*\})*)\}"
)
# Dropped with their first argument.
SILENT = (
    "footnote|thanks|label|author|affiliation|address|email|institute|date|keywords|vspace"
    "|input|include|todo|mintinline|shortcite|citeyear(?:par)?|(?:paren|auto)?cite|citep|citealp"
)
REFERENCES = "(?:eq|auto|page|[cC])?ref|citet|citeauthor|textcite|newcite"
HEADINGS = "chapter|(?:sub)*section|paragraph"
MARK = "\x1e"
NO_OP = r"\relax{}"


def is_latex(text: str) -> bool:
    """Whether a text is a LaTeX document, or a part of one."""
    return bool(SIGN.search(text))


def read_latex(source: str, max_characters: int) -> list[Block]:
    """Read one file; those that it inputs are not followed."""
    source = COMMENT.sub(r"\1", source.replace(MARK, " "))
    preamble, _, body = source.rpartition(r"\begin{document}")
    shorthands = dict(SHORTHAND.findall(preamble))
    titles = _replace(preamble, "title", MARK + r"\title{{{}}}" + MARK).split(MARK)[1::2]
    body = "".join(titles) + END.split(body, maxsplit=1)[0]
    for _ in range(2):  # A shorthand may use another.
        body = _expand(body, shorthands, max_characters)

    body = NOT_PROSE.sub(" ", body).replace(r"\begin{abstract}", r"\section{Abstract}")
    body = _replace(body, "abstract", r"\section{{Abstract}} {}")
    body = _replace(_replace(body, SILENT, ""), REFERENCES, "{{[ref]}}")
    body = _replace(body, "title", f"{MARK}T{{}}{MARK}")
    body = _replace(body, HEADINGS, f"{MARK}H{{}}{MARK}")
    body = re.sub(rf"\\(?:item\b|(?:begin|end)\{{[\w*]+\}}){OPTIONS}", "\n\n", body)

    blocks: list[Block] = []
    for index, piece in enumerate(body.split(MARK)):
        if index % 2:
            blocks.append(("title" if piece[:1] == "T" else "heading", _to_text(piece[1:], ". ")))
        else:
            blocks += [("body", _to_text(paragraph)) for paragraph in re.split(r"\n\s*\n", piece)]
    return blocks


def _expand(latex: str, shorthands: dict[str, str], max_characters: int) -> str:
    pieces = re.split(r"(\\[A-Za-z]+)", latex)
    meanings = {f"\\{name}": f"{{{meaning}}}" for name, meaning in shorthands.items()}
    pieces = [meanings.get(piece, piece) for piece in pieces]
    if sum(map(len, pieces)) > max_characters:
        raise InputError(f"The LaTeX's macros make over {max_characters:,} characters. Send a PDF.")
    return "".join(pieces)


def _replace(latex: str, macros: str, template: str) -> str:
    """Put the template in place of each macro, filled with its argument."""
    opened, closing = [], {}
    for brace in re.finditer(r"\\.|[{}]", latex):
        if brace[0] == "{":
            opened.append(brace.end())
        elif brace[0] == "}" and opened:
            closing[opened.pop()] = brace.start()

    pieces, done = [], 0
    for macro in re.finditer(rf"\\(?:{macros})\*?{OPTIONS}\s?\{{", latex):
        if macro.start() >= done and (end := closing.get(macro.end())):
            pieces += [latex[done : macro.start()], template.format(latex[macro.end() : end])]
            done = end + 1
    return "".join(pieces) + latex[done:]


def _to_text(latex: str, ends: str = " ") -> str:
    # `clean` has to guess whether it is given LaTeX, and whether a dollar opens a formula.
    latex = FORMULA.sub(lambda m: m[1] or (rf"\({m[2]}\)" if m[2] else " "), latex)
    text = clean(NO_OP + re.sub(r"(?<!\\)~", " ", latex), ignore_xml=True)
    return text.removeprefix(NO_OP).replace("`", "\u2018").strip(ends)
