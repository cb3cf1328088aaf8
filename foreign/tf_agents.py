"""Access to TF-Agents' private attributes."""

INNER = ("_env", "_gym_env")  # where wrappers keep what they wrap
LIMITS = {("tf_agents", "TimeLimit"): "_duration"}  # by the package and the class that enforce it
CURRENT = "_current_time_step"
