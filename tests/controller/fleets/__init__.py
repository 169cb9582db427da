"""Whole fleets under a real controller and agent, which no one sub-package answers for."""
