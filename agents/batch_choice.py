"""Asks the campaign's planner, built in or a user's own, for a batch."""

from labtrio.agents.desk import Desk
from labtrio.agents.runnable import unrunnable
from labtrio.domain.designs.order import run_order
from labtrio.domain.planner.per_batch import too_many_values
from labtrio.domain.space import Space
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.skills import load_skill, optimise


def chosen_batch(desk: Desk, request: optimise.Input) -> optimise.Output:
    name = desk.state.spec.planner
    if name == "optimise":
        return desk.call(optimise.run, request)
    if any(each.per_batch for each in request.factors.values()):
        request = request.but(include=())  # what the batch shares is the planner's to choose
    takes_include = "include" in load_skill(name).input.model_fields
    added = () if takes_include else request.include
    size = request.size - len(added)
    try:
        batch = _checked(desk, request.but(size=size)) if size else optimise.Output(runs=[])
    except LabtrioError as error:
        raise LabtrioError(f"the planner {name}: {error}") from error
    if missing := [each for each in request.include if each not in (*batch.runs, *added)]:
        raise LabtrioError(f"the planner {name}: it left out {missing[0]}, which `include` asks for")
    if not added:
        return batch
    runs, space = [*added, *batch.runs], Space(request.factors)
    order = run_order(space.encode(runs), stream(request.seed, "order"), categorical=space.categorical)
    return batch.but(runs=[runs[index] for index in order], serves=[])


def _checked(desk: Desk, request: optimise.Input) -> optimise.Output:
    answer = desk.use(desk.state.spec.planner, **dict(request)).model_dump()
    batch = validated(
        optimise.Output, {name: answer[name] for name in optimise.Output.model_fields if name in answer}
    )
    if len(batch.runs) != request.size:
        raise LabtrioError(f"it gave {len(batch.runs)} runs, and was asked for {request.size}")
    space = Space(desk.state.factors, request.constraints)
    for number, settings in enumerate(batch.runs, 1):
        if why := unrunnable(settings, space):
            raise LabtrioError(f"its run {number} {why}")
    if why := too_many_values(desk.state.factors, batch.runs):
        raise LabtrioError(why)
    return batch
