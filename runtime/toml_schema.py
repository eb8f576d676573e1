"""What every table of a TOML file that people write has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def quantity(low: float, high: float, unit: str = "") -> Any:
    """Use as `Annotated[float, quantity(0, 5, "kg")]`. An error then gives the range and the unit."""
    return Field(ge=low, le=high, json_schema_extra={"unit": unit})
