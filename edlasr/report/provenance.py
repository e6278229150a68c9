"""What made an experiment, and when: the part of setup.json that every recipe has."""

import hashlib
import json
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version

from edlasr.report.description import Description


@dataclass(frozen=True)
class Provenance:
    """`date` is the day of the report. `code_digest` stands for all the digests in `code`."""

    version: str
    date: str
    code: dict[str, str]
    code_digest: str
    command: str
    config: str

    @classmethod
    def of(cls, description: Description) -> Provenance:
        return cls(
            version=version("edlasr"),
            date=date.today().isoformat(),
            code=description.code,
            code_digest=hashlib.sha256(json.dumps(description.code, sort_keys=True).encode()).hexdigest()[:12],
            command=description.command,
            config=description.config,
        )
