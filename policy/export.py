"""Writes a policy as one ONNX file, which plays without the server, Ray or PyTorch."""

import argparse
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from ..client.drafts import replacing
from .leaving import run_and_leave
from .network.faults import at, described, raised_at
from .play import Weights
from .settings import CannotStart, PolicySettings, Settings

FORMAT = "rlfleet-policy"
VERSION = 1
_OPSET = 17


class CannotExport(Exception):
    """A reason that the user can mend, so it is shown without a traceback."""


def export(policy: PolicySettings, weights: Weights, out: Path) -> None:
    try:
        import onnx
    except ImportError as error:
        raise CannotExport(
            f"The export needs onnx ({error}). Run: {sys.executable} -m pip install onnx"
        ) from None
    from .network.player import Player

    try:
        with warnings.catch_warnings(action="ignore"):  # of tracing, whose result is checked
            player = Player(policy, weights).eval()
            _check_any_batch(player)
            model = _converted(player)
    except (CannotStart, CannotExport):
        raise
    except Exception as error:
        message = f"The network of {policy.name} cannot be written as ONNX ({described(error)})."
        raise CannotExport(at(raised_at(error), message)) from None
    about = {"format": FORMAT, "version": str(VERSION), "policy": policy.name}
    onnx.helper.set_model_props(model, about)
    _write(out, model.SerializeToString())


def _check_any_batch(player: Any) -> None:
    """A trace keeps what Python computed from its example, such as the size of the batch."""
    import torch

    traced: Any = torch.jit.trace(player, tuple(player.example(2).values()), check_trace=False)
    for count in (1, 5):
        inputs = player.example(count).values()
        wanted = player(*inputs)
        try:
            torch.testing.assert_close(traced(*inputs), wanted, rtol=1e-3, atol=1e-4)
        except (AssertionError, RuntimeError):
            raise CannotExport(
                "The module acts differently once it is traced. In its forward methods, write"
                " `x.shape[0]` for `len(x)`, and use no NumPy, no `.item()`, no `if` on a tensor"
                " and no random numbers."
            ) from None


def _converted(player: Any) -> Any:
    import onnx
    import torch

    example = player.example(2)
    file: Any = io.BytesIO()
    # The exporter that traces needs only onnx. The newer one needs onnxscript and onnx-ir too.
    torch.onnx.export(
        player,
        tuple(example.values()),
        file,
        dynamo=False,
        opset_version=_OPSET,
        input_names=list(example),
        output_names=player.outputs,
        dynamic_axes={name: {0: "batch"} for name in [*example, *player.outputs]},
    )
    model = onnx.load_from_string(file.getvalue())
    # The exporter drops an input that the module ignores, and a player that gave it would fail.
    del model.graph.input[:]
    model.graph.input.extend(map(_declared, example, example.values()))
    del model.graph.output[:]
    model.graph.output.extend(map(_declared, player.outputs, player(*example.values())))
    onnx.checker.check_model(model)
    return model


def _declared(name: str, example: Any) -> Any:
    from onnx import helper

    kind = helper.np_dtype_to_tensor_dtype(example.numpy().dtype)
    return helper.make_tensor_value_info(name, kind, ["batch", *example.shape[1:]])


def _write(out: Path, content: bytes) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, f"{out.name}.{os.getpid()}.unfinished") as file:
            file.write(content)
    except OSError as error:
        raise CannotExport(
            f"{out} cannot be written ({error.strerror}). Name another file."
        ) from None


def main() -> int:
    parser = argparse.ArgumentParser(prog="rlfleet export", description=__doc__)
    parser.add_argument("--settings", required=True, metavar="JSON")
    parser.add_argument("--checkpoint", required=True, metavar="FILE")
    parser.add_argument("--policy", required=True, metavar="NAME")
    parser.add_argument("--out", required=True, metavar="FILE", type=Path)
    arguments = parser.parse_args()
    try:
        policies = Settings.parse(arguments.settings).policies
        if arguments.policy not in policies:
            raise CannotExport(
                f"There is no policy {arguments.policy}, only {', '.join(policies)}."
            )
        from .learning.checkpoints import weights_in

        weights = weights_in(arguments.checkpoint, arguments.policy, policies[arguments.policy])
        export(policies[arguments.policy], weights, arguments.out)
    except (CannotStart, CannotExport) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    run_and_leave(main)
