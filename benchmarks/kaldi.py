"""Kaldi's binaries on the same task: whole-word units between optional silences, on 39 MFCCs with speaker CMN."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edlasr.corpus.tables import read_table, write_table

PASSES, GROWING_PASSES = 25, 18
REALIGNED = {*range(1, 7), 8, 10, 12, 15, 18, 21}
SILENCE_STATES = 3
MFCC = "--dither=0 --use-energy=false"
SCALES = "--transition-scale=1 --self-loop-scale=0.1"


@dataclass(frozen=True)
class Kaldi:
    """`prefix` holds bin/gmm-est. Phone 1 is silence; word n, from 1, is phone n + 1."""

    prefix: Path
    work: Path
    words: Sequence[str]
    rate: int

    def shell(self, *commands: str, data: Path | None = None) -> str:
        """Commands name the data directory as $DATA, so its path stays text."""
        path = f"{self.prefix.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.work.mkdir(exist_ok=True)
        return subprocess.run(
            ["bash", "-euo", "pipefail", "-c", "\n".join(commands)],
            cwd=self.work,
            env=os.environ | {"PATH": path, "DATA": str(data and data.absolute())},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    def features(self, data: Path) -> None:
        self.shell(
            f'compute-mfcc-feats {MFCC} --sample-frequency={self.rate} "scp:$DATA/wav.scp" ark:mfcc',
            'compute-cmvn-stats "--spk2utt=ark:$DATA/spk2utt" ark:mfcc ark:cmvn',
            'apply-cmvn "--utt2spk=ark:$DATA/utt2spk" ark:cmvn ark:mfcc ark:- | add-deltas ark:- ark:feats',
            data=data,
        )

    def train(self, data: Path, states: int, mixtures: int) -> None:
        self.features(data)
        self._describe(data, states)
        steps = [
            "for graph in L G; do fstcompile $graph.txt | fstarcsort --sort_type=olabel >$graph.fst; done",
            "gmm-init-mono '--train-feats=ark:subset-feats --n=100 ark:feats ark:-|' topo 39 model tree",
            "compile-train-graphs tree model L.fst ark:labels ark:graphs",
            "align-equal-compiled ark:graphs ark:feats ark:alignments",
        ]
        align = f"gmm-align-compiled {SCALES} --acoustic-scale=0.1 --beam=10 --retry-beam=40 model ark:graphs ark:feats"
        first = SILENCE_STATES + states * len(self.words)
        for step in range(PASSES):
            gaussians = first + first * (mixtures - 1) * min(step, GROWING_PASSES) // GROWING_PASSES
            steps += [f"{align} ark:alignments"] * (step in REALIGNED)
            steps += ["gmm-acc-stats-ali model ark:feats ark:alignments sums"]
            steps += [f"gmm-est --power=0.25 --mix-up={gaussians} model sums model"]
        self.shell(*steps, f"compile-graph {SCALES} tree model L.fst G.fst HCLG.fst")

    def decode(self, data: Path) -> None:
        self.features(data)
        self.shell("gmm-decode-faster --beam=13 --acoustic-scale=0.0833 model HCLG.fst ark:feats ark,t:hyp")

    def score(self, data: Path, hypotheses: Path) -> str:
        return self.shell(f'compute-wer --text --mode=all "ark:$DATA/text" ark:../{hypotheses.name}', data=data)

    def _describe(self, data: Path, states: int) -> None:
        numbers = {word: number for number, word in enumerate(self.words, 1)}

        def entry(phones: Sequence[int], count: int) -> str:
            chain = (
                f"<State> {s} <PdfClass> {s} <Transition> {s} .75 <Transition> {s + 1} .25 </State>"
                for s in range(count)
            )
            head = f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones>"
            return " ".join([head, *chain, f"<State> {count} </State> </TopologyEntry>"])

        topology = [entry([1], SILENCE_STATES), entry([n + 1 for n in numbers.values()], states)]
        (self.work / "topo").write_text("\n".join(["<Topology>", *topology, "</Topology>\n"]))
        arcs = "".join(f"1 2 {n + 1} {n}\n" for n in numbers.values())
        (self.work / "L.txt").write_text(f"0 1 0 0 .7\n0 1 1 0 .7\n{arcs}2 3 1 0 .7\n2 .7\n3\n")
        (self.work / "G.txt").write_text("".join(f"0 1 {n} {n}\n" for n in numbers.values()) + "1\n")
        write_table(self.work / "labels", {key: str(numbers[word]) for key, word in read_table(data / "text").items()})
