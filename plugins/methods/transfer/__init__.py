"""EMCDR, and the cross-domain baselines of its paper."""
