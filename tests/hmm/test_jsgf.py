import re
from itertools import product

import numpy as np
import pytest

from edlasr import UserError
from edlasr.hmm.jsgf import compile_grammar
from edlasr.hmm.search import NO_PATH

HEAD = "#JSGF V1.0 UTF-8 en;\ngrammar com.example.trial;\n"


def compiled(text, words="abc"):
    return compile_grammar(text, list(words), 1.0, 0.0)


@pytest.mark.parametrize(
    ("rules", "expression"),
    [
        ("public <s> = a b | c;", "ab|c"),
        ("public <s> = a [b] c*;", "ab?c*"),
        ("public <s> = (a | b c)+ [a*];", "(a|bc)+a*"),
        ("public <s> = ([a] [b])* c;", "(a?b?)*c"),
        ("public <s> = a+ | b+;", "a+|b+"),
        ("<d> = a | b; public <s> = c <d> <trial.d>; public <t> = <d>;", "c[ab][ab]|[ab]"),
        ("public <s> = a | b <s>;", "b*a"),
        ("public <s> = <t> c; <t> = a | b <u>; <u> = a <t>;", "(ba)*ac"),
        ("public <s> = a (<NULL> | b) | c <VOID>;", "ab?"),
        ("public <s> = /2/ a | /0/ b | /.5f/ c;", "a|c"),
        ('/* one\n two */ public <s> = "a" {a tag;} b; // c', "ab"),
    ],
)
def test_the_language_is_that_of_the_regular_expression(rules, expression):
    graph = compiled(HEAD + rules)
    for string in (string for length in range(6) for string in product(range(3), repeat=length)):
        assert (graph.weight_of(string) > NO_PATH) == bool(re.fullmatch(expression, "".join("abc"[i] for i in string)))


def test_weights():
    graph = compiled("public <s> = /10/ a | /1/ b (/1/ a | /4/ c);")
    assert np.exp([graph.weight_of(string) for string in [(0,), (1, 2), (1, 0)]]) == pytest.approx([1, 0.1, 0.025])


def test_words_with_spaces_in_any_script_or_like_keywords():
    graph = compiled(
        'public <s> = zoom in | "zoom in" نعم | zoom_in public grammar;', ["zoom_in", "نعم", "public", "grammar"]
    )
    assert [graph.weight_of(string) for string in [(0,), (0, 1), (0, 2, 3)]] == [0, 0, 0]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n  | d;", "line 4: the model has no word d"),
        ("public <s> = A;", "line 3: the model has no word A; did you mean a"),
        ("public <s> = a\n<t> = b;", "line 4: syntax error at '='; is a `;` missing"),
        ("public <s> = (a | b;", "line 3: syntax error at ';'"),
        ("public <s> = a", "line 3: syntax error: the file ends"),
        ("public <s> = <t>;", "line 3: the rule <t> is not defined"),
        ("public <s> = a;\n<s> = b;", "line 4: .* defined twice"),
        ("public <s> = <s> a | b;", "line 3: <s> refers to itself"),
        ("public <s> = /1/ a | b;", "line 3: give every alternative a weight"),
        ("public <s> = /-1/ a | /1/ b;", "line 3: the weight /-1/"),
        ("import <other.*>;\npublic <s> = a;", "line 3: imports are not supported"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a <s>;", "line 3: the grammar allows no string"),
        ("public <r0> = a;" + "".join(f"\npublic <r{n + 1}> = <r{n}> <r{n}>;" for n in range(60)), "line .* too large"),
        ("public <s> = " + "[" * 5000 + "a" + "]" * 5000 + ";", "line 3: <s> is too large"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_name_their_line(rules, message):
    with pytest.raises(UserError, match=message):
        compiled(HEAD + rules)
