import pytest

from edlasr.hmm.jsgf import compile_grammar

WORDS = ["a", "b", "c", "zoom_in"]


@pytest.mark.parametrize(
    ("rules", "said", "rule", "slots"),
    [
        ("public <s> = a b;", "a b", "s", {}),
        ("public <s> = a; public <t> = b | a;", "b", "t", {}),
        ("public <s> = a; public <t> = b | a;", "a", "s", {}),
        ("public <s> = a <t>; public <t> = b;", "a b", "s", {}),
        ("public <s> = a b {x};", "a b", "s", {"x": "b"}),
        ("public <s> = (a (b | c) {inner}) {outer} a;", "a c a", "s", {"inner": "c", "outer": "a c"}),
        ("public <s> = a {x:1} | b { x : two words };", "b", "s", {"x": "two words"}),
        ("public <s> = a {x} {y:on};", "a", "s", {"x": "a", "y": "on"}),
        ("public <s> = a [b] {x:yes};", "a", "s", {}),
        ("public <s> = a (b {x:yes} | <NULL> {x:no});", "a", "s", {"x": "no"}),
        ("public <s> = (a | b)+ {x};", "a b a", "s", {"x": "a b a"}),
        ("public <s> = (a {x:1} | b {x:5})+;", "a b", "s", {"x": "1 5"}),
        ("public <s> = c <r>; <r> = (a [<r>]) {x};", "c a a", "s", {"x": "a a"}),
        ("public <s> = /1/ a {x:rare} | /9/ a {x:usual};", "a", "s", {"x": "usual"}),
        ("public <s> = a zoom in {x};", "a zoom_in", "s", {"x": "zoom_in"}),
        (r"public <s> = a {x:12:30 \}};", "a", "s", {"x": "12:30 }"}),
    ],
)
def test_the_meaning_of_a_sentence(rules, said, rule, slots):
    string = tuple(map(WORDS.index, said.split()))
    assert compile_grammar(rules, WORDS, 1, 0).meaning(string, said.split()) == (rule, slots)
