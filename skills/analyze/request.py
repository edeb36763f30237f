"""What an analysis is asked to be."""

from typing import Literal, Self

from pydantic import Field, model_validator

from labtrio.formats.table import Table
from labtrio.schema.base import Level
from labtrio.schema.responses import Kind
from labtrio.schema.roles import ModelName, StudyRoles

Asked = Literal["auto", "classical", "measured", "welch", "huber", "logistic", "counts"]
_MOST_RESPONSES = 200


class Input(StudyRoles):
    table: Table
    response: str | list[str] = Field(description="The column of results, or several.")
    model: ModelName | Literal["auto", "dose-response"] = Field(
        "auto", description="'auto' is the fullest that the runs carry."
    )
    method: Asked | None = Field(
        None, description="By default 'auto' for the model 'auto', else 'classical'."
    )
    control: Level | None = Field(None, description="Compare each level with this one, not every pair.")
    adjust: Literal["holm", "fdr", "none"] | None = Field(
        None, description="How `p_adjusted` allows for many terms. By default 'holm', or 'none' if classical."
    )
    smallest_effect: float | None = Field(None, gt=0, description="Less than this is tiny; else 0.2 SD is.")
    margin: float | None = Field(None, gt=0, description="A difference that would not matter, either way.")
    part: str | None = Field(None, description="In a gauge study, the one of `random` that is measured.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 0 < len(set(self.responses)) == len(self.responses) <= _MOST_RESPONSES:
            raise ValueError(f"response should name 1 to {_MOST_RESPONSES} different columns")
        if self.part and self.part not in self.random:
            raise ValueError(f"part = {self.part!r} should be one of random")
        if self.margin and self.model == "dose-response":
            raise ValueError("margin does not apply to model 'dose-response'; see the ratios of the EC50s")
        if self.stated_kind and self.kind_of_method not in (None, self.stated_kind):
            raise ValueError(
                f"method = {self.method!r} does not suit a response of kind {self.stated_kind!r}"
            )
        return self

    @property
    def responses(self) -> list[str]:
        return [self.response] if isinstance(self.response, str) else self.response

    @property
    def asked(self) -> Asked:
        return self.method or ("auto" if self.model in ("auto", "dose-response") else "classical")

    @property
    def kind_of_method(self) -> Kind | None:
        """The kind of response that the method is for. Shares of trials can pass for measured."""
        kinds: dict[str | None, Kind] = {"logistic": "pass-fail", "counts": "count"}
        if self.method in (None, "auto", *kinds):
            return kinds.get(self.method)
        return "pass-fail" if self.trials else "measurement"
