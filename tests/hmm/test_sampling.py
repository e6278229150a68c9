from collections import Counter

import pytest

from edlasr import Recognizer
from edlasr.hmm.jsgf import compile_grammar
from edlasr.training.typed import MIN_TAKES, grammar_script

GRAMMAR = """
public <command> = [please] ("lights on" | set <digit>+ | dead <VOID> | <again>);
<digit> = zero | one | two | (rare | (rarer | rarest));
<again> = stop [<again>];
<unused> = never;
"""
WORDS = ["please", "lights_on", "set", "zero", "one", "two", "rare", "rarer", "rarest", "stop", "dead"]


@pytest.mark.parametrize("seed", range(5))
def test_sentences_are_in_the_grammar_and_cover_it(seed):
    script, graph = grammar_script(GRAMMAR, 4, None, seed), compile_grammar(GRAMMAR, WORDS, 1, 0).graph
    script = [[[word.replace(" ", "_") for word in string] for string in own] for own in script]
    sentences = [sentence for own in script for sentence in own[:-2]]
    shuffled = [own[-2] + own[-1] for own in script]  # each voice ends with the ten words that can be said
    assert all(sorted(own) == sorted(WORDS[:-1]) for own in shuffled)
    assert len(set(map(tuple, shuffled))) == len(script)
    assert all(graph.weight_of(tuple(map(WORDS.index, sentence))) == 0 for sentence in sentences)
    takes = Counter(word for sentence in sentences for word in sentence)
    assert min(takes[word] for word in WORDS[:-1]) >= MIN_TAKES
    assert len(sentences) < 200


def test_synthetic_and_real_takes_mix(edlasr, data, tmp_path):
    (tmp_path / "g").write_text('public <a> = "lights on" | no;')
    edlasr("synthesize", tmp_path / "g", "-o", tmp_path / "typed", "--voices", 2, "--strings", 3)
    edlasr("train", tmp_path / "typed", data / "dev", "-o", tmp_path / "model", "--preset", "paper")
    assert {"lights on", "zoom in"} < set(Recognizer.load(tmp_path / "model").classes_)
    (tmp_path / "g").write_text("public <a> = (no;")
    edlasr("synthesize", tmp_path / "g", "-o", tmp_path / "typed", fails="g: line 1: syntax error")
