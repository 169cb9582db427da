"""Ports for tests to listen on."""

from rlfleet.launchers.agent.system.loopback import refusal, unlent_ports


def free_port():
    """Not one that the system picks, which an outgoing connection might get meanwhile."""
    return next(port for port in unlent_ports() if not refusal(port))
