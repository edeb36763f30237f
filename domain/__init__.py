"""What several skills share and is particular to labtrio: the study, the critic, designs and the planner."""
