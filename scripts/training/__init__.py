"""Training TF-Agents' DQN, SAC and PPO on a pair."""
