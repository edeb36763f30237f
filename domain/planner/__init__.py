"""The planner: a model of each response, and the batches and recommendations drawn from it.

From the bottom up: `kernel`, `links`, `priors` and `censoring` are the parts of the model, `fitting` puts
them together as a `surface`, `outliers` finds the readings that it should not believe, and a `surrogate`
averages over links and speaks on the response's own `scales`. A `landscape` joins the surrogates of all
responses. `batch`, `recommending` and `profiles` are what the skills call.
"""
