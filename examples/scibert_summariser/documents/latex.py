"""Finds the title, headings and prose of a LaTeX source."""

import re

from pylatexenc import latex2text, latexwalker, macrospec

from ..files import InputError
from ..papers import Block

# Both patterns give way at the end of the text, so an unclosed one costs a single pass.
NOT_PROSE = re.compile(
    r"\\begin\{((?:figure|table|tabularx?|wrapfigure|algorithm|tikzpicture|equation|align|eqnarray"
    r"|gather|multline|verbatim|lstlisting|minted|comment|keywords?|IEEEkeywords|CCSXML)\*?)\}"
    r".*?(?:\\end\{\1\}|\Z)|(?<!\\)\\\[.*?(?:\\\]|\Z)",
    re.S,
)
COMMENT = re.compile(r"(?<!\\)((?:\\\\)*)%.*\n?")
END = re.compile(
    r"\\(?:bibliography\{|printbibliography|appendix\b|end\{document\}"
    r"|begin\{(?:thebibliography|acks|acknowledge?ments?)\})"
)
SHORTHAND = re.compile(r"\\(?:newcommand\*?\{?|def)\\([A-Za-z]+)\}?\{((?:[^{}#]|\{[^{}#]*\})*)\}")
HEADINGS = ("chapter", "section", "subsection", "subsubsection", "paragraph")
SILENT = [
    "cite",
    "citep",
    "citet",
    "citealp",
    "parencite",
    "textcite",
    "autocite",
    "footnote",
    "thanks",
    "label",
    "author",
    "affiliation",
    "address",
    "email",
    "institute",
    "date",
    "keywords",
    "vspace",
    "bibliographystyle",
    "input",
    "include",
]
SECOND_ONLY = ("href", "mintinline")
MARK = "\x1e"


def is_latex(text: str) -> bool:
    """Whether a text is a LaTeX document, or a part of one."""
    return bool(re.search(r"\\(documentclass|begin\{(document|abstract)\}|section\*?\{)", text))


def read_latex(source: str) -> list[Block]:
    """Read one file; those that it inputs are not followed."""
    source = COMMENT.sub(r"\1", source)
    preamble, _, body = source.rpartition(r"\begin{document}")
    body = NOT_PROSE.sub(" ", END.split(body, maxsplit=1)[0])
    body = body.replace(r"\begin{abstract}", r"\section{Abstract}").replace(r"\end{abstract}", "")
    title = re.search(r"\\title(?:\[[^]]{0,200}\])?\{(?:[^{}]|\{[^{}]*\})*\}", preamble)
    try:
        text = _to_text((title[0] if title else "") + body, dict(SHORTHAND.findall(preamble)))
    except (RecursionError, IndexError, KeyError, TypeError, AttributeError) as error:
        # pylatexenc has no error of its own for a macro that lacks an argument.
        raise InputError("The LaTeX cannot be parsed. Check that it compiles.") from error

    blocks: list[Block] = []
    for index, piece in enumerate(text.split(MARK)):
        if index % 2:
            blocks.append(("title" if piece[:1] == "T" else "heading", piece[1:].strip(". ")))
        else:
            blocks += [("body", paragraph) for paragraph in re.split(r"\n\s*\n", piece)]
    return blocks


def _to_text(latex: str, shorthands: dict[str, str]) -> str:
    latex = re.sub(
        r"\\([A-Za-z]+)",
        lambda macro: f"{{{shorthands[macro[1]]}}}" if macro[1] in shorthands else macro[0],
        latex.replace(MARK, " "),
    )
    replacements = {
        **dict.fromkeys(HEADINGS, f"{MARK}H%(4)s{MARK}"),
        **dict.fromkeys(SILENT, ""),
        **dict.fromkeys(("ref", "eqref", "autoref", "cref", "Cref"), "[ref]"),
        "title": f"{MARK}T%(4)s{MARK}",
    }
    syntax = latexwalker.get_default_latex_context_db()
    arguments = [macrospec.MacroSpec(name, "*[[{") for name in replacements]
    syntax.add_context_category(
        "paper", arguments + [macrospec.MacroSpec(name, "{{") for name in SECOND_ONLY], prepend=True
    )
    rendering = latex2text.get_default_latex_context_db()
    replacements |= {"maketitle": "", "item": "\n\n"} | dict.fromkeys(SECOND_ONLY, "%(2)s")
    texts = [latex2text.MacroTextSpec(name, text) for name, text in replacements.items()]
    rendering.add_context_category("paper", texts, prepend=True)
    converter = latex2text.LatexNodes2Text(latex_context=rendering)
    return str(converter.latex_to_text(latex, latex_context=syntax))
