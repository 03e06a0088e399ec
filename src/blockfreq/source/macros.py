"""Expanding C macros, so that each token remembers the uses that brought it.

Debug information names only the place in the file where an expansion began. To tell which line of
which macro made an instruction, we expand the macros again. The rules are those of C17 6.10.3,
but `#` yields an empty string, since nothing reads it. A use that grows past
`MAX_EXPANSION_TOKENS`, or nests deeper than `MAX_NESTING`, is left as it was written.
"""

from __future__ import annotations

from functools import lru_cache
from typing import final

from mypy_extensions import i64

from blockfreq.source.tokens import Expansion, Token, TokenFile
from blockfreq.support.limits import MAX_EXPANSION_TOKENS, MAX_NESTING


@final
class Macro:
    """What the tokens `# define NAME ...` define."""

    def __init__(self, directive: list[Token]) -> None:
        name, rest = directive[2], directive[3:]
        words = [token.text for token in rest]
        has_parameters = (
            ")" in words and words[0] == "(" and rest[0].offset == name.offset + len(name.text)
        )
        close = words.index(")") if has_parameters else -1
        names = [word for word in words[1 : max(0, close)] if word not in (",", "...")]
        self.is_variadic = has_parameters and words[close - 1] == "..."
        if self.is_variadic and words[close - 2] in "(,":
            names.append("__VA_ARGS__")
        self.parameters = tuple(names) if has_parameters else None
        self.body = rest[close + 1 :]


@final
class Definition:
    """A `#define`, which is parsed on first use, since most are never used."""

    def __init__(self, tokens: list[Token], text: str = "") -> None:
        """Give its `tokens` in a file of the user's, or else the `text` of a library's."""
        self._tokens = tokens
        self._text = text
        self._macro: Macro | None = None

    def macro(self) -> Macro:
        if self._macro is None:
            self._macro = Macro(self._tokens) if self._tokens else _library_macro(self._text)
        return self._macro


@lru_cache(maxsize=4096)
def _library_macro(text: str) -> Macro:
    return Macro(TokenFile("", [text], is_library=True).tokens)


def file_token(token: Token) -> Token:
    """Return the token itself if it stands in no macro's body, or else the name of the use."""
    while token.expansion is not None:
        token = token.expansion.name
    return token


class _TooLarge(Exception):
    pass


@final
class Expander:
    """Gathers a unit's tokens, expanded by the macros that are defined as they are fed."""

    def __init__(self) -> None:
        self.macros: dict[str, Definition] = {}
        self.tokens: list[Token] = []
        self.outermost: list[Token] = []  # by token: itself, or the name of the outermost use
        self._budget: i64 = 0

    def feed(self, tokens: list[Token]) -> None:
        pending = tokens[::-1]
        while pending:
            first = pending[-1]
            if first.text not in self.macros:
                self.tokens.append(pending.pop())
                self.outermost.append(first)
                continue
            self._budget, left = MAX_EXPANSION_TOKENS, len(pending) - 1
            try:
                made = self._expand_one(pending, 0)
            except _TooLarge:
                made, pending = [first], tokens[len(tokens) - left :][::-1]
            self.tokens.extend(made)
            self.outermost.extend([first] * len(made))

    def _expand_one(self, pending: list[Token], depth: int) -> list[Token]:
        """Take a token off a stack, with any arguments, and return all that it expands to."""
        made = []
        floor = len(pending) - 1  # below this lie the tokens that follow the use
        while len(pending) > floor:
            name = pending.pop()
            if name.text in self.macros and not _is_in_own_expansion(name):
                macro = self.macros[name.text].macro()
                arguments = _take_arguments(macro, pending)
                if arguments is not None:
                    floor = min(floor, len(pending))
                    pending.extend(self._substitute(name, macro, arguments, depth)[::-1])
                    continue
            made.append(name)
        return made

    def _substitute(
        self, name: Token, macro: Macro, arguments: dict[str, list[Token]], depth: int
    ) -> list[Token]:
        use = Expansion(name, macro.parameters or (), macro.body)
        body = macro.body
        if macro.is_variadic:
            body = _without_va_opt(body, bool(arguments.get("__VA_ARGS__")))
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        can_paste = False  # an empty argument leaves nothing to paste onto
        for index, token in enumerate(body):
            word = token.text
            before = body[index - 1].text if index else ""
            after = body[index + 1].text if index + 1 < len(body) else ""
            if word == "##" or (word == "#" and after in arguments):
                continue
            if word not in arguments:
                piece = [token.copy(word, use)]
            elif before == "#":
                piece = [token.copy('""', use)]
            elif before == "##" or after == "##":
                piece = arguments[word]
            else:
                if word not in expanded:
                    expanded[word] = self._expand_argument(arguments[word], depth + 1)
                piece = expanded[word]
            if before == "##" and can_paste and piece and result[-1].text != ",":
                piece = [token.copy(result.pop().text + piece[0].text, use), *piece[1:]]
            can_paste = bool(piece) or (can_paste and before == "##")
            result.extend(piece)
            self._budget -= len(piece)
            if self._budget < 0:
                raise _TooLarge
        return result

    def _expand_argument(self, tokens: list[Token], depth: int) -> list[Token]:
        if depth > MAX_NESTING:
            raise _TooLarge
        pending, made = tokens[::-1], []
        while pending:
            if pending[-1].text in self.macros:
                made.extend(self._expand_one(pending, depth))
            else:
                made.append(pending.pop())
        return made


def _is_in_own_expansion(name: Token) -> bool:
    use = name.expansion
    while use is not None and use.name.text != name.text:
        use = use.name.expansion
    return use is not None


def _take_arguments(macro: Macro, pending: list[Token]) -> dict[str, list[Token]] | None:
    """Take a use's arguments off the stack. Return None, and leave it, if they are not there."""
    if macro.parameters is None:
        return {}
    if not pending or pending[-1].text != "(":
        return None
    arguments: list[list[Token]] = [[]]
    depth = 0
    for index in range(len(pending) - 2, -1, -1):
        token = pending[index]
        word = token.text
        if word == "(":
            depth += 1
        elif depth:
            depth -= word == ")"
        elif word == ")":
            del pending[index:]
            return {
                parameter: arguments[number] if number < len(arguments) else []
                for number, parameter in enumerate(macro.parameters)
            }
        elif word == "," and not (macro.is_variadic and len(arguments) == len(macro.parameters)):
            arguments.append([])
            continue
        arguments[-1].append(token)
    return None


def _without_va_opt(body: list[Token], has_arguments: bool) -> list[Token]:
    """Replace each `__VA_OPT__(...)` by what it holds, or by nothing."""
    kept: list[Token] = []
    tokens = iter(body)
    for token in tokens:
        if token.text != "__VA_OPT__":
            kept.append(token)
            continue
        inside, depth = [], 0
        for inner in tokens:
            inside.append(inner)
            depth += (inner.text == "(") - (inner.text == ")")
            if not depth:
                break
        kept += inside[1:-1] if has_arguments else []
    return kept
