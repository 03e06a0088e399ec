"""What is expanded of a unit, and what is passed over."""

from blockfreq.source.pruning import Wanted
from blockfreq.source.tokens import TokenFile
from blockfreq.source.translation_unit import follow_includes, replay_preprocessor


def words(unit):
    return " ".join(token.text for token in unit.tokens)


def test_a_block_stays_only_for_a_wanted_word_or_line_or_an_unpaired_bracket():
    text = """#define INNER(x) hint(x)
#define OUTER(x) INNER(x)
#define OPEN {
a() { { b; } OUTER(1); }
c() { d; }
e() { f; }
g() { OPEN h; }
i(({ j; }));"""
    file = TokenFile("p.c", text.split("\n"))
    unit = follow_includes([file], lambda path: None, Wanted(frozenset(["hint"]), {file: [6]}))
    assert words(unit) == (
        "a ( ) { { } hint ( 1 ) ; } c ( ) { } e ( ) { f ; } g ( ) { { h ; } i ( ( { j ; } ) ) ;"
    )


def test_a_grammar_gives_only_the_lines_that_the_parser_names():
    files = {
        "p.c": TokenFile("p.c", ["a;", '#line 3 "p.y"', "z;", '#line 1 "p.y"', "x;"]),
        "p.y": TokenFile("p.y", ["x;", "y;", "z;"]),
    }
    output = '# 1 "p.c"\na;\n# 3 "p.y"\nz;\n# 1 "p.y"\nx;\n'
    unit = replay_preprocessor(output, files.get, Wanted(frozenset(), {}))
    assert words(unit) == "a ; z ; x ;"


def test_a_long_table_is_passed_over_and_keeps_its_lines():
    def tokens(rows):
        return TokenFile("p.c", ["{", *["  1, -2, 0x3,"] * rows, " };"]).tokens

    assert [(t.text, t.line, t.column) for t in tokens(99)] == [
        ("{", 1, 1),
        ("}", 101, 2),
        (";", 101, 3),
    ]
    assert len(tokens(2)) == 3 + 2 * 7
