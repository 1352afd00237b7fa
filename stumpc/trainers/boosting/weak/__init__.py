"""The weak-learner search: pools of features, their numba kernels, the funnel, and small trees."""
