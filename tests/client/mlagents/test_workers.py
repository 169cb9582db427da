"""A worker's line to its player, with the real ML-Agents."""

import os
import subprocess

import pytest

from tests.checkout import CHECKOUT
from tests.ports import free_port
from tests.trainers import mlagents_python

pytestmark = pytest.mark.slow

GREETED_ONCE = """
import os, sys
import grpc
from mlagents_envs.communicator_objects.unity_input_pb2 import UnityInputProto
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_to_external_pb2_grpc import UnityToExternalProtoStub
from mlagents_envs.rpc_communicator import RpcCommunicator
from rlfleet.client.mlagents.workers import BuildPipe, Factory

port = int(sys.argv[1])
line = Factory(lambda *_: RpcCommunicator(0, port, 60), BuildPipe)(0, [])
channel = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
greeting = UnityToExternalProtoStub(channel).Exchange.future(UnityMessageProto())

def look_at_the_player():
    if greeting.done():
        print("found dead", flush=True)
        os._exit(0)

line.initialize(UnityInputProto(), look_at_the_player)
"""


def test_a_build_that_dies_between_its_two_greetings_is_not_waited_for(tmp_path):
    python = mlagents_python()
    (tmp_path / "rlfleet").mkdir()
    (tmp_path / "rlfleet" / "client").symlink_to(CHECKOUT / "client")
    ended = subprocess.run(
        [python, "-B", "-c", GREETED_ONCE, str(free_port())],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.stdout == "found dead\n", ended.stderr
