"""What a person has said of a table: how to read it, its columns' roles, and what to ask."""

import shlex
from dataclasses import dataclass, field
from typing import Any, Self

NO_ROLE = "none"
ROLES = {
    "response": "Result",
    "factors": "Factor",
    "observed": "Factor, not assigned",
    "hard_to_change": "Factor, hard to change",
    "assigned": "Factor, can be reassigned",
    "nuisance": "Nuisance",
    "closed": "Nuisance, cannot be had again",
    "unit": "Sample or subject",
    "order": "Run order",
    "covariates": "Covariate",
    "after_treatment": "Measured afterwards",
    "random": "Source of scatter",
    "trials": "Number of trials",
    "exposure": "Time or area counted",
    "frequency": "Cases in the row",
    "censored": "Marks a limit",
    NO_ROLE: "No role",
}
_FACTORS = ("factors", "observed", "hard_to_change", "assigned")
_REPAIR_ONLY = ("assigned", "closed", "max_runs")
_ONE_COLUMN = ("order", "trials", "exposure", "frequency", "censored")
_REVIEW_ONLY = ("order", "observed", "hard_to_change", "after_treatment", "effect", "sd", "design_model")
_ANALYSIS_ONLY = ("model", "control", "margin")
READING = ("sheet", "header", "decimal", "dates", "encoding", "long")
_ASKED = (
    "effect",
    "sd",
    "design_model",
    "kind",
    "transform",
    "model",
    "control",
    "margin",
    "grades",
    "max_runs",
)
_FLAGS = {"grades": "grade", "factors": "factor", "covariates": "covariate"}
_ROLE, _CATEGORY = "role.", "category."  # before a column's name, in the address


@dataclass
class Question:
    """It lives in the screen's address. Of that, only the keys named here reach a skill."""

    roles: dict[str, str] = field(default_factory=dict)
    categorical: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, query: dict[str, str]) -> Self:
        return cls(
            {key.removeprefix(_ROLE): role for key, role in query.items() if key.startswith(_ROLE)},
            [key.removeprefix(_CATEGORY) for key in query if key.startswith(_CATEGORY)],
            {key: query[key] for key in (*READING, *_ASKED) if key in query},
        )

    def query(self) -> dict[str, str]:
        roles = {_ROLE + name: role for name, role in self.roles.items()}
        return roles | {_CATEGORY + name: "1" for name in self.categorical} | self.options

    def start_from(self, guessed: dict[str, Any]) -> None:
        """The more particular role is listed later, and so is the one that stays."""
        units = [*guessed.get("other_units", ()), *filter(None, [guessed.get("unit")])]
        for role in ROLES:
            names = units if role == "unit" else guessed.get(role) or []
            self.roles |= dict.fromkeys([names] if isinstance(names, str) else names, role)

    def give(self, column: str, role: str) -> list[str]:
        """Returns the columns that had to give the role up."""
        losers = [each for each in self.having(role) if role in _ONE_COLUMN and each != column]
        self.roles |= dict.fromkeys(losers, NO_ROLE) | {column: role}
        return losers

    def having(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    @property
    def reading(self) -> dict[str, str]:
        return {key: value for key, value in self.options.items() if key in READING and value}

    def for_review(self) -> dict[str, Any]:
        return {key: each for key, each in self.for_repair().items() if key not in _REPAIR_ONLY}

    def for_repair(self) -> dict[str, Any]:
        """A review and a repair take one response."""
        inputs = {key: each for key, each in self._inputs().items() if key not in _ANALYSIS_ONLY}
        if "design_model" in inputs:
            inputs["model"] = inputs.pop("design_model")
        return inputs | ({"response": inputs["response"][0]} if "response" in inputs else {})

    def for_analysis(self) -> dict[str, Any]:
        inputs = {key: each for key, each in self._inputs().items() if key not in _REVIEW_ONLY + _REPAIR_ONLY}
        responses = self.having("response")
        return inputs | {"response": responses[0] if len(responses) == 1 else responses}

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {role: self.having(role) for role in ROLES if role != NO_ROLE}
        inputs |= {role: next(iter(inputs[role]), None) for role in _ONE_COLUMN}
        inputs |= {"factors": self.having(*_FACTORS), "categorical": self.categorical}
        inputs |= {"nuisance": self.having("nuisance", "closed")}
        inputs |= {key: self.options.get(key) for key in _ASKED}
        inputs["grades"] = inputs["grades"] and [each.strip() for each in inputs["grades"].split(",")]
        return {key: each for key, each in inputs.items() if each}


def command_line(command: str, file: str, inputs: dict[str, Any]) -> str:
    """The command that gives the same answer."""
    words = ["labtrio", command, file]
    for key, given in inputs.items():
        for each in given if isinstance(given, list) else [given]:
            words += ["--" + _FLAGS.get(key, key).replace("_", "-"), each]
    return shlex.join(words)
