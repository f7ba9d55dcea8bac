"""The source of a ladder's rung, as a listing in a lesson."""

import ast
import io
import textwrap
import tokenize

from gpukit.draw._display import display_bundle
from gpukit.draw._text import render
from gpukit.errors import GpukitError
from gpukit.kernels import attention_rung, rung

_LADDERS = {"matmul": rung, "attention": attention_rung}
_WIDTH = 92  # Characters that fit beside JupyterLab's file browser, on a laptop


def rung_source(name: str, *functions: str, ladder: str = "matmul") -> None:
    """Some functions of a rung of the "matmul" or "attention" ladder. With none named, its whole file."""
    if ladder not in _LADDERS:
        raise GpukitError(f"There is no ladder {ladder!r}. The ladders are: {', '.join(_LADDERS)}.")
    text = _LADDERS[ladder](name).source
    if functions:
        lines = text.splitlines()
        defined = {
            node.name: textwrap.dedent(
                "\n".join(lines[(node.decorator_list[0] if node.decorator_list else node).lineno - 1 : node.end_lineno])
            )
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.FunctionDef)
        }
        for function in functions:
            if function not in defined:
                raise GpukitError(f"The {name} rung has no function {function!r}. It has {', '.join(defined)}.")
        text = "\n\n\n".join(defined[function] for function in functions)
    markdown = render("source.md", source=_with_comments_lifted(text))
    display_bundle({"text/markdown": markdown, "text/plain": text})


def _with_comments_lifted(source: str) -> str:
    """A comment that makes its line too long goes above it, since a notebook would break it in mid-word."""
    lines = source.splitlines()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        row, column = token.start
        if token.type == tokenize.COMMENT and token.end[1] > _WIDTH and (code := token.line[:column].rstrip()):
            indent = code.removesuffix(code.lstrip())
            lines[row - 1] = f"{indent}{token.string}\n{code}"
    return "\n".join(lines)
