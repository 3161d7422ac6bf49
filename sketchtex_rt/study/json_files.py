"""The JSON files that hold people's work."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import replacing
from sketchtex_rt.study.names import folded

FORMAT = 1


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            version = Stored.model_validate(content).format
            if version != FORMAT:
                raise SketchtexError(
                    f"it has format {version}, and this sketchtex reads format {FORMAT}; "
                    "upgrade it."
                )
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}."
        except ValueError as error:
            problem = f"it is not JSON ({error})."
        except SketchtexError as error:
            problem = str(error)
        raise SketchtexError(f"Cannot read {path}: {problem}")

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def person_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= 60 or not name.replace("\u200c", "").isprintable():
        raise SketchtexError("Type a name or a code, of up to 60 characters.")
    return name


def person_file(folder: Path, typed: str) -> Path:
    """The same file in whatever case the name is typed."""
    name = folded(person_name(typed))
    readable = re.sub(r"[^a-z0-9]+", "-", name).strip("-")[:30] or "person"
    return folder / f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:12]}.json"


def files_in(folder: Path) -> list[Path]:
    """Without drafts, and the twins that macOS leaves on other file systems."""
    return sorted(folder.glob("[!.]*.json"))
