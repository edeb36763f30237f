"""Finding things out: conjectures, the runs that would test them, and verdicts.

`polynomial` and the planner's Gaussian process are averaged in a `model`, from which a `comparison` draws the
effect that a hypothesis speaks of. `conjectures` picks the leading rival for each factor, `verdicts` judges,
and `information` and `pricing` say what further runs would buy. An `agenda` puts that to the planner.
`changes`, `signs` and `traces` look for anomalies, and `bridging` picks the runs that test a change.
"""
