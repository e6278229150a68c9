import re
from itertools import product

import numpy as np
import pytest

from edlasr import Recognizer, UserError
from edlasr.hmm.jsgf import compile_grammar, read_grammar
from edlasr.hmm.search import NO_PATH

HEAD = "#JSGF V1.0 UTF-8 en;\ngrammar com.example.trial;\n"


def compiled(text, words="abc"):
    return compile_grammar(text, list(words), 1.0, 0.0).graph


@pytest.mark.parametrize(
    ("rules", "expression"),
    [
        ("public <s> = a b | c;", "ab|c"),
        ("public <s> = a [b] c*;", "ab?c*"),
        ("public <s> = (a | b c)+ [a*];", "(a|bc)+a*"),
        ("public <s> = ([a] [b])* c;", "(a?b?)*c"),
        ("public <s> = a+ | b+;", "a+|b+"),
        ("<d> = a | b; public <s> = c <d> <trial.d>; public <t> = <com.example.trial.d>;", "c[ab][ab]|[ab]"),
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
        ("<d> = a;\npublic <s> = <other.d>;", "line 4: <other.d> is a rule of another grammar"),
        ("public <s> = /1e999/ a | /1/ b;", "line 3: the weight /1e999/"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a <s>;", "line 3: the grammar allows no string"),
        ("public <s> = <NULL> | a <VOID>;", "line 3: the grammar allows no string"),
        ("public <s> = <NULL>;", "line 3: the grammar allows no string"),
        ("public <r0> = a;" + "".join(f"\npublic <r{n + 1}> = <r{n}> <r{n}>;" for n in range(60)), "line .* too large"),
        ("public <s> = " + "[" * 5000 + "a" + "]" * 5000 + ";", "line 3: <s> is too large"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_name_their_line(rules, message):
    with pytest.raises(UserError, match=message):
        compiled(HEAD + rules)


def test_weights_whose_ratio_no_float_holds():
    graph = compiled("public <s> = /1e-300/ a | /1e300/ b;")
    assert [graph.weight_of((0,)), graph.weight_of((1,))] == pytest.approx([-600 * np.log(10), 0])


@pytest.mark.parametrize(
    ("declared", "encoding", "word"),
    [
        ("ISO8859-1 fr", "latin-1", "arrêt"),
        ("windows-1251", "cp1251", "да"),
        ("Shift_JIS ja", "shift_jis", "はい"),
        ("UTF-16", "utf-16", "نعم"),
        ("", "utf-8", "نعم"),
        ("ISO8859-1", "utf-8-sig", "arrêt"),
    ],
)
def test_the_declared_encoding_is_obeyed(declared, encoding, word, tmp_path):
    (tmp_path / "g").write_bytes(f"#JSGF V1.0 {declared};\r\n// note\rpublic <s> = {word};".encode(encoding))
    assert compiled(read_grammar(tmp_path / "g"), [word]).weight_of((0,)) == 0


@pytest.mark.parametrize(("declared", "message"), [("", "not UTF-8 text"), ("runes", "encoding runes is unknown")])
def test_a_wrong_encoding_is_named(declared, message, tmp_path):
    (tmp_path / "g").write_bytes(f"#JSGF V1.0 {declared};\npublic <s> = arrêt;".encode("latin-1"))
    with pytest.raises(UserError, match=message):
        read_grammar(tmp_path / "g")


def test_a_grammar_that_no_utterance_can_hold_is_refused(models, data, corpus, tmp_path, edlasr):
    grammar = tmp_path / "row.jsgf"
    grammar.write_text(f"public <s> = {'no ' * 2000};")
    clip = corpus / "no" / "v1_1.wav"
    message = "row.jsgf: the grammar's shortest sentence takes at least"
    edlasr("decode", models["best"], data / "test", "--grammar", grammar, "-o", tmp_path / "hyp", fails=message)
    edlasr("recognize", models["best"], clip, "--grammar", grammar, fails=message)
    with pytest.raises(UserError, match=message):
        Recognizer.load(models["best"]).recognize(clip, grammar=grammar)
