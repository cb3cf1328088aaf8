"""The observations and rewards of dm_control's benchmark tasks, one module a domain.

`bind(model, data, task)` takes dm_control's named views and returns a kernel, then its inputs.
A kernel writes the state in the sorted order of dm_control's keys, and returns the reward.
"""
