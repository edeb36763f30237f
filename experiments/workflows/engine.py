"""Runs a workflow's steps, and takes from the journal those whose inputs and files have not changed."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

from pydantic_core import to_jsonable_python
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from labtrio.agents.models import configured
from labtrio.experiments.journal import FILE, Head, Journal, Pages
from labtrio.experiments.json_values import dig
from labtrio.experiments.library.paths import Fence, contents, map_paths
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.workflows.file import (
    INPUTS,
    OUT,
    Check,
    Step,
    Workflow,
    filled,
    load_workflow,
    reference,
    references,
)
from labtrio.experiments.workflows.results import CheckResult, Outcome, StepResult
from labtrio.experiments.workflows.validation import ordered
from labtrio.experiments.workflows.worker import Worker
from labtrio.schema.consultation import Consultation, Usage
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.messages import Event, SkillCall
from labtrio.schema.model import Tier
from labtrio.skills import Skill, load_skill

_FIRST_PAUSE = 0.25  # seconds before a retry; it doubles each time


def run_workflow(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    inputs: Mapping[str, Any] = {},
) -> Outcome:
    """Run a shipped workflow or a file, or resume it in `out`."""
    workflow, start = load_workflow(source)
    steps = ordered(workflow)
    given = _given(workflow, to_jsonable_python(dict(inputs)))
    _require_models(steps)
    run = _Run(Path(out).absolute(), start, given, Fence(".") if workflow.confined else None)
    finished = run.take_all(steps)
    checks = [run.check(each) for each in workflow.checks]
    return Outcome(
        ok=finished and all(each.passed is not False for each in checks),
        folder=str(out),
        steps=run.results,
        checks=checks,
        files=_files_in(Path(out)) if finished else [],  # after a failure they may be an earlier run's
        usage=run.spent,
    )


def _require_models(steps: list[Step]) -> None:
    """A missing or badly configured model stops the workflow before its first step."""
    for step in steps:
        skill = load_skill(step.skill)
        if "model" not in skill.services:
            continue
        models = configured()
        has_model = models and models.for_skill(skill.name)
        if skill.services["model"] and not step.optional and not has_model:
            raise LabtrioError(f"step {step.name}: {skill.name} needs a model, and none is configured for it")


def _files_in(folder: Path) -> list[str]:
    return [str(each) for each in sorted(folder.iterdir()) if not each.name.startswith(FILE)]


def default_folder(source: str, inputs: Mapping[str, Any]) -> Path:
    """The same command resumes, and one with other inputs does not replace its files."""
    mark = hashlib.sha256(json.dumps([source, inputs], sort_keys=True).encode()).hexdigest()[:6]
    return Path("runs") / f"{Path(source).stem}-{mark}"


def _given(workflow: Workflow, inputs: dict[str, Any]) -> dict[str, Any]:
    """The user's inputs, with the defaults for those left out."""
    for key in inputs:
        if key not in workflow.inputs:
            raise LabtrioError(f"this workflow has {unknown('input', key, workflow.inputs)}")
    given = {}
    for key, parameter in workflow.inputs.items():
        value = inputs.get(key, parameter.default)
        if value is None and parameter.required:
            raise LabtrioError(f"give --set {key}=...: {parameter.description or 'the workflow needs it'}")
        given[key] = [value] if parameter.many and not isinstance(value, list | None) else value
    return given


class _Run:
    """One pass through a workflow, with its journal in `out`. The file's own paths begin at `start`."""

    def __init__(self, out: Path, start: Path, given: dict[str, Any], fence: Fence | None) -> None:
        self.out, self.start, self.given, self.fence = out, start, given, fence
        self.journal, self.head, self.spent = Journal(out), Head(), Usage()
        self.worker = Worker(self._record, own_code=not fence)
        self.results: dict[str, StepResult] = {}
        self.skills_done: set[str] = set()
        self.recorded: dict[str, dict[str, Any] | None] = {}  # each step's latest output
        out.mkdir(parents=True, exist_ok=True)
        with self.journal.writing() as pages:
            if pages.blank:
                pages.append(self.head, [])
                pages.note("workflow", "yes")
            if not pages.about("workflow"):
                raise LabtrioError(f"{out} holds a campaign; choose another folder")
            self._catch_up(pages)

    def _catch_up(self, pages: Pages) -> None:
        """Reads what an earlier run, or one that is going on at the same time, has recorded."""
        for entry in pages.since(self.head, calls=True):
            self.head = entry.head
            self._learn(entry.event)

    def _learn(self, event: Event | None) -> None:
        if isinstance(event, SkillCall):
            self.recorded[event.role] = event.output
        elif isinstance(event, Consultation):
            self.spent += event.usage

    def _record(self, event: Event, fingerprint: str = "") -> None:
        with self.journal.writing() as pages:
            self._catch_up(pages)
            self.head = pages.append(self.head, [event])
            if isinstance(event, SkillCall):
                pages.note(f"step {event.role}", fingerprint)
        self._learn(event)

    def _look_up(self, name: str, path: str) -> Any:
        if name == INPUTS:
            return self.given[path]
        if (output := self.results[name].output) is None:
            return None
        try:
            return dig(output, path)
        except LookupError:
            raise LabtrioError(f"the output of {name} has no {path}") from None

    def _inputs(self, step: Step, shape: Shape) -> dict[str, Any]:
        """Paths written in the file start at its folder, and all others at the current one."""

        def placed(path: str) -> str:
            return path if reference(path) or path.startswith(OUT) else str(self.start / path)

        inputs = dict(filled(map_paths(step.inputs, shape, placed), self._look_up, self.out))
        for key in shape.required:
            if key not in inputs and (found := next(references(step.inputs[key]), None)):
                raise LabtrioError(f"it needs {key} from {found[0]}, which is missing")
        return dict(map_paths(inputs, shape, self.fence.path)) if self.fence else inputs

    def take_all(self, steps: list[Step]) -> bool:
        """Whether it got to the end. The steps after a failed one are not run."""
        self.results = {step.name: StepResult(status="not run") for step in steps}
        with closing(self.worker):
            for step in steps:
                result = self.results[step.name] = self._take(step)
                if result.status == "failed":
                    return False
                if result.status == "done":
                    self.skills_done.add(load_skill(step.skill).name)
        return True

    def _take(self, step: Step) -> StepResult:
        skill = load_skill(step.skill)
        shape, version = Shape.of(skill.input_schema), _version(skill)
        failed = StepResult(status="missing" if step.optional else "failed")
        written = filled(step.inputs, self._for_the_record, self.out)
        call = SkillCall.model_construct(role=step.name, skill=skill.name, inputs=written)
        try:
            self._require_prerequisites(skill)
            inputs = self._inputs(step, shape)
        except LabtrioError as error:
            self._record(call.but(error=str(error)))
            return failed.but(error=str(error))
        earlier = self._last_fingerprint(step)
        reads_the_network = getattr(skill.card.metadata, "network", None) in ("yes", "true", True)
        if not reads_the_network and earlier == _fingerprint(version, inputs, shape):
            return StepResult(status="done", resumed=True, output=self.recorded[step.name])
        try:
            output, tries = self._with_retries(step, inputs, call)
        except LabtrioError as error:
            return failed.but(error=str(error), tries=step.retries + 1)
        self._record(call.but(output=output), _fingerprint(version, inputs, shape))
        return StepResult(status="done", tries=tries, output=output)

    def _for_the_record(self, name: str, path: str) -> Any:
        """A reference to a step stays as it is, since what it stands for is on record already."""
        return self.given[path] if name == INPUTS else f"${name}.{path}"

    def _require_prerequisites(self, skill: Skill) -> None:
        for needed in skill.prerequisites:
            if needed.name not in self.skills_done:
                raise LabtrioError(f"it can only be used after {needed.name}, which is missing")

    def _last_fingerprint(self, step: Step) -> str | None:
        with self.journal.reading() as pages:
            self._catch_up(pages)
            return pages.about(f"step {step.name}")

    def _with_retries(
        self, step: Step, inputs: dict[str, Any], call: SkillCall
    ) -> tuple[dict[str, Any], int]:
        """The step's output and the number of tries that it took. Every failure goes on record."""

        def attempt() -> dict[str, Any]:
            try:
                return self.worker.run(step.skill, inputs, step.timeout, self.spent)
            except LabtrioError as error:
                self._record(call.but(error=str(error)))
                raise

        retrying = Retrying(
            retry=retry_if_exception_type(LabtrioError),
            stop=stop_after_attempt(step.retries + 1),
            wait=wait_exponential(multiplier=_FIRST_PAUSE),
            reraise=True,
        )
        return retrying(attempt), retrying.statistics["attempt_number"]

    def check(self, check: Check) -> CheckResult:
        values = {}
        for side, terms in zip(check.equal, check.sides, strict=True):
            try:
                found = [filled(term, self._look_up, self.out) for term in terms]
                sizes = [len(each) if isinstance(each, list | dict) else each for each in found]
                if None not in sizes:
                    values[" + ".join(map(str, terms))] = sizes[0] if len(sizes) == 1 else sum(sizes)
            except (LabtrioError, TypeError) as error:
                return CheckResult(about=check.about, passed=False, values={str(side): str(error)})
        passed = len(set(values.values())) == 1 if len(values) > 1 else None
        return CheckResult(about=check.about, passed=passed, values=values)


def _version(skill: Skill) -> str:
    """All that a step's result depends on beside its inputs. A user's code changes under one version."""
    parts = [skill.name, skill.card.metadata.version]
    if not skill.built_in:
        parts += [_file_hash(file) for file in sorted(skill.folder.rglob("*.py"))]
    if "model" in skill.services and (models := configured()):
        endpoints = [models.settings.endpoint(skill.name, tier) for tier in get_args(Tier)]
        parts += [f"{each.model} {each.address}" for each in endpoints if each]
    return " ".join(parts)


def _fingerprint(version: str, inputs: dict[str, Any], shape: Shape) -> str:
    """Changes with the inputs, and with any file that the step reads or has written."""

    def with_content(path: str) -> str:
        files = contents(Path(path)) if Path(path).is_dir() else [Path(path)]
        return path + "".join(_file_hash(file) for file in files if file.is_file())

    return hashlib.sha256(json.dumps([version, map_paths(inputs, shape, with_content)]).encode()).hexdigest()


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
