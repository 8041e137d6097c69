"""Bayesian factors with one prior across the domains."""
