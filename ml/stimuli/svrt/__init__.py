"""The Synthetic Visual Reasoning Test of Fleuret et al. (2011)."""
