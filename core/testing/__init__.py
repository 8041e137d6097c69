"""Checks that hold a component to the contract of its stage, and starting points for plugin packages."""

from tastebridge.core.testing.checks import check_component

__all__ = ["check_component"]
