"""Checks that hold a component, ours or anyone's, to the contract of its stage."""
