"""Grammars in the JSpeech Grammar Format (JSGF 1.0), compiled to word graphs."""

import codecs
import difflib
import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from edlasr.corpus.tables import to_token
from edlasr.errors import UserError
from edlasr.files import PathLike
from edlasr.hmm.grammar import Grammar, Tag
from edlasr.hmm.graph import START, NullArc, WordArc, WordGraph
from edlasr.hmm.sampling import sayable_words

MAX_WORD_ARCS = 20_000
MAX_STEPS = 10 * MAX_WORD_ARCS  # of expansion, which rules with no words also take
MAX_CHARACTERS = 1_000_000
MAX_PHRASE_WORDS = 5
END = 1  # the final node

_DECLARED_ENCODING = re.compile(rb"\W*#JSGF[ \t]+[^\s;]+[ \t]+([\w.:-]+)", re.IGNORECASE)
_SYNTAX = r"""
start: HEADER? (NAME_LINE)? (IMPORT | rule)*
rule: [PUBLIC] RULE "=" alternatives ";"
alternatives: alternative ("|" alternative)*
alternative: [WEIGHT] item+
?item: WORD | QUOTED | RULE
     | "(" alternatives ")"
     | "[" alternatives "]" -> optional
     | item "*" -> any_number
     | item "+" -> one_or_more
     | item TAG -> tagged

HEADER.2: /#JSGF[^;\n]*;/i
NAME_LINE.2: /grammar\s+[^\s;]+\s*;/
IMPORT.2: /import\s*<[^>\n]*>\s*;/
PUBLIC.2: "public"
RULE: /<[^\s<>]+>/
WEIGHT: /\/[^\/*\n][^\/\n]*\//
QUOTED: /"(\\.|[^"\\\n])*"/
WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
TAG: /\{(\\.|[^}\\])*\}/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*(.|\n)*?\*\//
"""


def read_grammar(path: PathLike) -> str:
    """The text of a grammar file, with every line ending as a newline."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    encoding = _encoding(content)
    try:
        return re.sub(r"\r\n?", "\n", content.decode(encoding).removeprefix("\ufeff"))
    except LookupError:
        raise UserError(f"{path}: line 1: the encoding {encoding} is unknown; declare UTF-8, and save it so") from None
    except UnicodeError:
        raise UserError(
            f"{path}: not {encoding} text; save it so, or declare its encoding, as in `#JSGF V1.0 ISO8859-1;`"
        ) from None


def _encoding(content: bytes) -> str:
    """The encoding that the header declares, or else UTF-8. An editor that marks a file as UTF-8 overrules it."""
    declared = _DECLARED_ENCODING.match(content.replace(b"\0", b""))  # UTF-16 pads the header's letters with zeros
    return declared[1].decode() if declared and not content.startswith(codecs.BOM_UTF8) else "UTF-8"


def compile_grammar(text: str, words: Sequence[str], lm_weight: float, word_penalty: float) -> Grammar:
    """The strings of all public rules. `words` are the model's tokens."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"too large: a grammar may have {MAX_CHARACTERS:,} characters")
    grammar_name, rules = _parse(text)
    compiler = _Compiler(grammar_name, rules, words, lm_weight, word_penalty)
    public = [rule.children[1] for rule in compiler.rules.values() if rule.children[0]]
    if not public:
        raise UserError("no rule is public, so the grammar allows nothing; write `public <name> = ...;`")
    for name in public:
        try:
            compiler.add_public_rule(name)
        except RecursionError:
            raise UserError(f"line {name.line}: {name} is too large to compile: it nests too deeply") from None
    graph = WordGraph.build(compiler.nodes, compiler.word_arcs, compiler.null_arcs, {END: 0.0})
    if not sayable_words(graph):
        raise UserError(f"line {public[0].line}: the grammar allows no string of words")
    return Grammar(graph, compiler.rule_starts, compiler.tags)


def words_of(text: str) -> list[str]:
    """Every word that the grammar's rules hold, once, as it is spelt there."""
    rules = _parse(text)[1].values()
    tokens = (token for rule in rules for token in rule.scan_values(lambda one: isinstance(one, Token)))
    return list(dict.fromkeys(_unquoted(token) for token in tokens if token.type in ("WORD", "QUOTED")))


def _unquoted(token: Token) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token.type == "QUOTED" else str(token)


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", maybe_placeholders=True)


def _parse(text: str) -> tuple[str, dict[str, Tree[Token]]]:
    """The grammar's name, which is empty if it gives none, and its rules by name."""
    try:
        parts: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        raise UserError(f"line {error.line}: {_syntax_problem(error)}") from None
    grammar_name = ""
    rules: dict[str, Tree[Token]] = {}
    for part in parts:
        if isinstance(part, Tree):
            name: Any = part.children[1]
            if rules.setdefault(str(name), part) is not part:
                raise UserError(f"line {name.line}: the rule {name} is defined twice")
        elif part.type == "IMPORT":
            raise UserError(f"line {part.line}: imports are not supported; copy the rules into this file")
        elif part.type == "NAME_LINE":
            grammar_name = part.removeprefix("grammar").removesuffix(";").strip()
    return grammar_name, rules


def _syntax_problem(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedCharacters):
        return f"syntax error at {error.char!r}"
    assert isinstance(error, UnexpectedToken)
    if error.token.type == "$END":
        return "syntax error: the file ends inside a rule; is a `;` or a bracket missing?"
    hint = "; is a `;` missing before this rule?" if error.token == "=" else ""
    return f"syntax error at {str(error.token)!r}{hint}"


class _Compiler:
    """Thompson's construction: each expansion becomes the arcs between two given nodes."""

    def __init__(
        self, name: str, rules: dict[str, Any], words: Sequence[str], lm_weight: float, word_penalty: float
    ) -> None:
        self.own_names = {name, name.rpartition(".")[2]}  # with its package, and without
        self.rules = rules
        self.numbers = {word: number for number, word in enumerate(words)}
        self.lm_weight, self.word_penalty = lm_weight, word_penalty
        self.word_arcs: list[WordArc] = []
        self.null_arcs: list[NullArc] = []
        self.nodes, self.steps = 2, 0
        self.open_rules: dict[str, tuple[int, int]] = {}  # those being expanded, with their first and last nodes
        self.rule_starts: dict[int, str] = {}
        self.tags: list[Tag] = []
        self.after_tag: dict[int, int] = {}  # for the node at which a tag ends, the node that it leads to

    def add_public_rule(self, name: Token) -> None:
        first = self._node()
        self.null_arcs.append((START, first, 0.0))
        self.rule_starts[first] = name[1:-1]
        self.expand(name, first, END, 0.0)

    def expand(self, item: Any, source: int, target: int, weight: float) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS or len(self.word_arcs) > MAX_WORD_ARCS:
            name = self.rules[next(iter(self.open_rules))].children[1]
            raise UserError(
                f"line {name.line}: {name} is too large to compile: with its rules written out, a grammar may hold "
                f"{MAX_WORD_ARCS:,} words"
            )
        if isinstance(item, Token):
            (self._rule if item.type == "RULE" else self._word)(item, source, target, weight)
        elif item.data == "alternatives":
            self._alternatives(item.children, source, target, weight)
        elif item.data == "tagged":
            self._tagged(item.children[0], item.children[1], source, target, weight)
        elif item.data == "optional":
            self.null_arcs.append((source, target, weight))
            self.expand(item.children[0], source, target, weight)
        else:  # a loop has nodes of its own, so that it repeats nothing else
            first, last = self._node(), self._node()
            self.null_arcs += [(source, first, weight), (last, first, 0.0), (last, target, 0.0)]
            self.null_arcs += [(source, target, weight)] if item.data == "any_number" else []
            self.expand(item.children[0], first, last, 0.0)

    def _node(self) -> int:
        self.nodes += 1
        return self.nodes - 1

    def _tagged(self, item: Any, tag: Token, source: int, target: int, weight: float) -> None:
        name, colon, value = (re.sub(r"\\(.)", r"\1", part).strip() for part in tag[1:-1].partition(":"))
        first, last = self._node(), self._node()
        self.null_arcs += [(source, first, weight), (last, target, 0.0)]
        self.after_tag[last] = target
        if name:
            self.tags.append(Tag(name, value if colon else None, first, last, needs_words=item != "<NULL>"))
        self.expand(item, first, last, 0.0)

    def _alternatives(self, alternatives: list[Any], source: int, target: int, weight: float) -> None:
        """Weights count relative to the largest, so that a longer list of choices costs nothing more."""
        given = [alternative.children[0] for alternative in alternatives]
        if any(given) and not all(given):
            raise UserError(f"line {next(filter(None, given)).line}: give every alternative a weight, or none")
        shares = [_weight(token) if token else 1.0 for token in given]
        largest = max(shares)
        for alternative, share in zip(alternatives, shares, strict=True):
            if share:
                items = self._joined(alternative.children[1:])
                nodes = [source, *(self._node() for _ in items[1:]), target]
                own = weight + self.lm_weight * (math.log(share) - math.log(largest))  # the ratio may underflow
                for place, item in enumerate(items):
                    self.expand(item, nodes[place], nodes[place + 1], 0.0 if place else own)

    def _joined(self, items: list[Any]) -> list[Any]:
        """`zoom in` may be written without quotes, where the model has that word and lacks one of its parts."""
        joined = []
        place = 0
        while place < len(items):
            length = 1
            item = items[place]
            for count in range(2, min(MAX_PHRASE_WORDS, len(items) - place) + 1):
                *parts, last = items[place : place + count]
                is_tagged = isinstance(last, Tree) and last.data == "tagged"
                parts.append(last.children[0] if is_tagged else last)
                if not all(isinstance(one, Token) and one.type == "WORD" for one in parts):
                    break
                if to_token(" ".join(parts)) in self.numbers and not all(to_token(p) in self.numbers for p in parts):
                    phrase = parts[0].update(value=" ".join(parts))
                    length = count
                    item = Tree("tagged", [phrase, last.children[1]]) if is_tagged else phrase
            joined.append(item)
            place += length
        return joined

    def _word(self, token: Token, source: int, target: int, weight: float) -> None:
        word = to_token(_unquoted(token))
        if word not in self.numbers:
            close = difflib.get_close_matches(word.lower(), self.numbers, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise UserError(f"line {token.line}: the model has no word {word}{hint}")
        self.word_arcs.append((source, target, self.numbers[word], weight - self.word_penalty))

    def _local_name(self, token: Token) -> str:
        """A reference may be qualified by this grammar's own name, as in `<lights.switch>`."""
        qualifier, _, name = token[1:-1].rpartition(".")
        if token in self.rules or not qualifier:
            return str(token)
        if qualifier not in self.own_names:
            raise UserError(
                f"line {token.line}: {token} is a rule of another grammar, {qualifier}, and imports are not supported; "
                f"copy the rule into this file, and call it <{name}>"
            )
        return f"<{name}>"

    def _rule(self, token: Token, source: int, target: int, weight: float) -> None:
        name = self._local_name(token)
        if name == "<NULL>":
            self.null_arcs.append((source, target, weight))
        elif name in self.open_rules:
            first, last = self.open_rules[name]
            while target != last and target in self.after_tag:
                target = self.after_tag[target]
            if last != target:
                raise UserError(f"line {token.line}: {token} refers to itself, which a rule may do only at its end")
            self.null_arcs.append((source, first, weight))
        elif name in self.rules:
            first = self._node()
            self.null_arcs.append((source, first, weight))
            self.open_rules[name] = first, target
            self.expand(self.rules[name].children[2], first, target, 0.0)
            del self.open_rules[name]
        elif name != "<VOID>":
            raise UserError(f"line {token.line}: the rule {token} is not defined")


def _weight(token: Token) -> float:
    try:
        weight = float(token[1:-1].strip().rstrip("fF"))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise UserError(f"line {token.line}: the weight {token} must be a number from 0 to 1e308")
    return weight
