"""What the recognition recipes' script is told, and what their report is told, from the settings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from edlasr.corpus.corruption_options import SceneOptions
from edlasr.corpus.noise import choose_noises
from edlasr.corpus.tables import refuse
from edlasr.errors import require_choice
from edlasr.experiment.script import Variables, as_flags
from edlasr.experiment.settings import Adapting, Room, Settings, Training
from edlasr.report.layout import CLEAN, HELD_OUT, Condition, Layout

DEFAULT_NOISE = "street"
FEATURED_SNR = 10  # the paper's
WORDS = "words.txt"  # in the experiment, if the settings list the synthetic words themselves


@dataclass(frozen=True)
class Recognition:
    settings: Settings
    folder: Path
    allow_pipes: bool

    @cached_property
    def test_noises(self) -> list[str]:
        return list(choose_noises(self.settings.noise_dir, self.settings.noises, [DEFAULT_NOISE]))

    def noise_in(self, room: Room) -> str | None:
        """Unless the room names one, it has the first test noise."""
        if room.snr is None or room.noise:
            return room.noise
        return next(iter(self.test_noises or choose_noises(self.settings.noise_dir, None, [DEFAULT_NOISE])))

    def adaptation_noise(self, noise: str) -> str:
        """What the dev set holds where the test set has this noise."""
        chosen = self.settings.adapt_noise
        return (chosen.get(noise) if isinstance(chosen, dict) else chosen) or noise

    @cached_property
    def conditions(self) -> dict[Condition, str]:
        """The test conditions, each with its kind as results.json names it."""
        settings = self.settings
        found = [
            (CLEAN, "clean"),
            *((Condition(noise, snr), "noise") for noise in self.test_noises for snr in settings.snrs),
            *((Condition(name), "recorded") for name in settings.recorded),
            *((Condition(room.name), "room") for room in settings.rooms),
        ]
        names = Counter(one.name.lower() for one, _ in found)
        refuse([f"two conditions would both be called {name}" for name, count in names.items() if count > 1])
        refuse(["a condition has no name"] if "" in names else [])
        return dict(found)

    @cached_property
    def featured(self) -> Condition:
        """Where EDL's progress and the errors are shown: the first noise, at the SNR nearest to FEATURED_SNR."""
        noisy = [one for one in self.conditions if one != CLEAN] or [CLEAN]
        return min(noisy, key=lambda one: (one.noise != noisy[0].noise, abs((one.snr or 0) - FEATURED_SNR)))

    @property
    def texts(self) -> dict[str, list[str]]:
        """The lines of each file that the script expects in the experiment."""
        words = self.settings.synthetic.words
        return {WORDS: words} if isinstance(words, list) and not self.settings.corpus else {}

    def variables(self) -> Iterator[Variables]:
        """The script's variables, once for each seed."""
        settings = self.settings
        seeds = self.settings.all_seeds
        pipes = ["--allow-pipes"] if self.allow_pipes else []
        train = "train_multi" if settings.multi_condition.is_used else "train"
        names = [one.name for one in self.conditions]
        recorded = {
            f"{split}_{Condition(name).name}": [str(getattr(sets, split)), *pipes]
            for name, sets in settings.recorded.items()
            for split in HELD_OUT
        }
        for seed in seeds:
            exp = Layout(self.folder).of_seed(seed, seeds[0]).root
            corrupted = self._corrupted_sets(exp / "data" / "train")
            speech = ["--speech", str(exp / "data" / "train")] if settings.denoise == "bnmf" else []
            values: dict[str, str | Sequence[str]] = {
                "exp": str(exp),
                "seed": str(seed),
                "corpus": str(settings.corpus or ""),
                "words": str(
                    self.folder / WORDS if isinstance(settings.synthetic.words, list) else settings.synthetic.words
                ),
                "conditions": " ".join(names),
                "featured": self.featured.name,
                "train": train,
                "sets": " ".join([train, *(f"{split}_{name}" for name in names for split in HELD_OUT)]),
                "corrupted": " ".join(corrupted),
                "recorded": " ".join(recorded),
                "denoise": settings.denoise or "",
                "denoised": settings.denoised_system,
                "synthetic": settings.synthetic.flags,
                "prepare": [
                    *([f"--pattern={settings.pattern}"] if settings.pattern and settings.corpus else []),
                    *pipes,
                ],
                "enhance": [f"--method={settings.denoise}", *speech],
                "adapt": as_flags(settings.adapt, Adapting()),
                **{
                    name: as_flags(getattr(settings, name), Training(name))
                    for name in ("paper", "best", "hybrid", "pretrained")
                },
            }
            yield Variables(values, corrupted | recorded)

    def _corrupted_sets(self, talkers: Path) -> dict[str, list[str]]:
        """The options of `corrupt` for each. Only the test sets get the second half of a noise, and of a room."""
        settings = self.settings
        multi = self.settings.multi_condition

        def options(scenes: Sequence[SceneOptions], half: str) -> list[str]:
            words = [word for scene in scenes for word in ["--scene", *self._with_source(scene).as_words()]]
            if any(scene.noise == "babble" for scene in scenes) and not settings.noise_dir:
                words += ["--talkers", str(talkers)]
            return [*words, "--half", half, *(["--channel"] if settings.channel else [])]

        tested = {
            Condition(noise, snr): SceneOptions(noise, noise, snr)
            for noise in self.test_noises
            for snr in settings.snrs
        }
        tested |= {Condition(room.name): self._scene_in(room) for room in settings.rooms}
        noises = [*self.test_noises, *filter(None, map(self.noise_in, settings.rooms))]
        for name in settings.adapt_noise if isinstance(settings.adapt_noise, dict) else ():
            require_choice("a key of adapt_noise", name, list(dict.fromkeys(noises)))

        sets = {}
        if multi.is_used:
            scenes = [*map(self._scene_in, multi.rooms)]
            scenes += [SceneOptions(noise, noise, snr) for noise in multi.noises for snr in multi.snrs]
            originals = ["--keep-clean"] if multi.clean else []
            sets["train_multi"] = [*options(scenes, "first"), "--copies", str(multi.copies), *originals]
        for condition, scene in tested.items():
            for_dev = replace(scene, noise=scene.noise and self.adaptation_noise(str(scene.noise)))
            sets[f"dev_{condition.name}"] = options([for_dev], "first")
            sets[f"test_{condition.name}"] = options([scene], "second")
        return sets

    def _scene_in(self, room: Room) -> SceneOptions:
        return SceneOptions(room.name, self.noise_in(room), room.snr, room.responses or room.t60, room.drr)

    def _with_source(self, scene: SceneOptions) -> SceneOptions:
        """With the recording of its noise, if it has one, in place of the name."""
        if scene.noise is None:
            return scene
        (recording,) = choose_noises(self.settings.noise_dir, [str(scene.noise)], []).values()
        return replace(scene, noise=recording or scene.noise)
