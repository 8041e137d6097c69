"""Values that several sections of the registry use."""

from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from tastebridge.core.base.config import invalid
from tastebridge.core.base.errors import unknown

Seed = Annotated[int, Field(ge=0, lt=2**63)]


def _name_in(section: str) -> AfterValidator:
    """Check a reference to another section. A method's name stands for a model with its defaults."""

    def check(name: str, info: ValidationInfo) -> str:
        valid = (info.context or {}).get("names", {}).get(section)
        if valid is not None and name not in valid:
            raise invalid(unknown(section.removesuffix("s"), name, valid))
        return name

    return AfterValidator(check)


DatasetName = Annotated[str, _name_in("datasets")]
ModelName = Annotated[str, _name_in("models")]
