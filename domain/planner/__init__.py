"""The planner's model of a response, and the batches that it chooses."""
