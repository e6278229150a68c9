from edlasr.hmm.jsgf import compile_grammar
from edlasr.recognition.sentences import ListeningGraphs, Sentences

WORDS = ["coffee", "with", "milk"]


def follower():
    return Sentences(ListeningGraphs(compile_grammar("public <a> = coffee [with milk];", WORDS, 1, 0).graph, 3))


def test_an_optional_tail_is_judged_with_its_sentence():
    sentences = follower()
    given = [sentences.add(word, WORDS[word], 0, following) for word, following in [(0, 1), (1, 2), (2, 0), (0, None)]]
    assert given == [[], [], WORDS, ["coffee"]]


def test_the_tail_of_a_rejected_sentence_is_not_given_alone():
    sentences = follower()
    assert sentences.add(0, "coffee", 0) == ["coffee"]
    sentences.reject()
    assert [sentences.add(word, WORDS[word], 1) for word in (1, 2)] == [[], []]
