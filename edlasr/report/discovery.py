"""Which systems an experiment has: whatever lies in its decode/ folders."""

from pathlib import Path

from edlasr.errors import UserError
from edlasr.report.description import Description
from edlasr.report.layout import Layout
from edlasr.report.results import ReportedSystem
from edlasr.report.systems import DENOISED, SYSTEMS, System


def find_systems(folder: Path, description: Description, warnings: list[str]) -> dict[str, ReportedSystem]:
    """The built-in systems in their order, and then the others by name. Incomplete ones are added to `warnings`."""
    complete = _complete_systems(folder, description, warnings)
    systems = {}
    for place, system in enumerate(SYSTEMS):
        name = system.name.replace(DENOISED, description.denoised_system)
        if name in complete:
            summary = system.summary + _about_denoiser(system, description)
            systems[name] = ReportedSystem(
                system.name, summary, place, system.model, system.environment, system.control
            )
    roles = {system.role for system in systems.values()}
    for place, name in enumerate(sorted(complete - systems.keys()), len(SYSTEMS)):
        role = f"added {name}" if name in roles else name  # as for a folder `mpe` beside the denoiser `lsa`
        command = _logged_command(folder, Layout(folder).hypotheses(name, description.shown))
        origin = "It was decoded by commands such as this:" if command else "How they were made is not recorded."
        summary = f"An added system, whose hypotheses are in decode/{name}. {origin}"
        systems[name] = ReportedSystem(role, summary, place, command=command)
    return systems


def _complete_systems(folder: Path, description: Description, warnings: list[str]) -> set[str]:
    layouts = description.layouts(folder).values()
    complete = set()
    for name in sorted({name for layout in layouts for name in layout.systems()}):
        expected = [layout.hypotheses(name, one) for layout in layouts for one, _ in description.conditions]
        missing = [path.relative_to(folder) for path in expected if not path.is_file()]
        if missing:
            more = f" and {len(missing) - 1} more of its {len(expected)} files" if len(missing) > 1 else ""
            warnings.append(f"{name} is left out, as it lacks {missing[0]}{more}.")
        else:
            complete.add(name)
    if not complete:
        cause = " ".join(warnings) or "Run the recipe, or put hypotheses in decode/SYSTEM/CONDITION.txt."
        raise UserError(f"{folder / 'decode'}: there is no system to report. {cause}")
    return complete


def _about_denoiser(system: System, description: Description) -> str:
    if system.model != DENOISED or not description.denoiser:
        return ""
    if description.denoised_system == DENOISED:
        return (
            f" The denoiser is {description.denoiser}, where MPE stands for minimum probability of error "
            "(not minimum phone error)."
        )
    return (
        f" The denoiser is {description.denoiser}, which the stored model does not hold: it suits denoised audio only."
    )


def _logged_command(folder: Path, output: Path) -> str | None:
    """The command of the job that wrote `output`, with which its log begins."""
    log = folder / "log" / f"{output.relative_to(folder)}.log"
    if not log.is_file():
        return None
    return log.read_text(encoding="utf-8", errors="replace").partition("\n\n")[0].strip() or None
