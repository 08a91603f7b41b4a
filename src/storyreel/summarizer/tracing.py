"""Traces the pointer networks into the graphs that ship: `python -m storyreel.summarizer.tracing`

A form has a graph for each of `Pointer.start`, `look` and `take`. Inputs and outputs are named, the weights are among
the inputs, and every size that depends on the pool or on the archive's models is left open.
"""

from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim
from torch.func import functional_call

from storyreel.core.records import Form, Support
from storyreel.core.vectors import unit
from storyreel.models.runtimes.named_network import OUTPUT_SUFFIX
from storyreel.models.runtimes.on_cpu import ops, ov, save_graph
from storyreel.summarizer.frames import Frames, Guides
from storyreel.summarizer.paper_form import WIDTH, PaperPointer
from storyreel.summarizer.pointer import Decoding, Pointer
from storyreel.summarizer.policies import new_policy
from storyreel.summarizer.pool import STAND_INS, Pool, make_pool
from storyreel.summarizer.traced import GRAPHS_FILE, STAGES, WEIGHT_PREFIX

Named = dict[str, Tensor]
# The example's sizes. The networks have no fixed axis of such a size, so they mark the axes to leave open.
FRAMES, VIDEOS, IMAGES, FRAME_WIDTH, TEXT_WIDTH = 70, 7, 9, 20, 11
OPEN_SIZES = {FRAMES, VIDEOS, STAND_INS + IMAGES, FRAME_WIDTH, TEXT_WIDTH}
# torch stacks an LSTM's gates as input, forget, cell, output, and OpenVINO has the first two the other way round.
GATE_ORDER = [1, 0, 2, 3]
# The paper's form sees the frames that it keeps. Under their name they are unchanged, and so not copied at each step.
SEEN = "kept.frames"


@torch.library.custom_op("storyreel::lstm", mutates_args=())
def lstm(sequences: Tensor, blank: Tensor, lengths: Tensor, w: Tensor, r: Tensor, b: Tensor) -> Tensor:
    """torch would unroll an LSTM to a fixed length, so this marks the place of OpenVINO's own. It is never run."""
    raise NotImplementedError


@lstm.register_fake
def _shape_of_lstm(sequences: Tensor, blank: Tensor, *_: Tensor) -> Tensor:
    count, directions, width = blank.shape
    return blank.new_empty(count, directions, sequences.shape[1], width)


def convert_lstm(node: Any) -> list[Any]:
    sequences, blank, lengths, w, r, b = map(node.get_input, range(node.get_input_size()))
    return [ops.lstm_sequence(sequences, blank, blank, lengths, w, r, b, WIDTH // 2, "forward").output(0)]


def convert_index_add(node: Any) -> list[Any]:
    """Along the first axis, a row at a time. The usual conversion goes by elements, and takes a quarter of a step."""
    rows, _, index, added = map(node.get_input, range(node.get_input_size()))
    return [ov.opset15.scatter_nd_update(rows, ops.unsqueeze(index, 1), added, "sum").output(0)]


CONVERSIONS = {"storyreel.lstm.default": convert_lstm, "aten.index_add.default": convert_index_add}


class TracedPaperPointer(PaperPointer):
    def read_both_ways(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        """OpenVINO reads on into the padding, so for the backward pass each sequence is turned round first."""
        turns = torch.arange(sequences.shape[1])
        backwards = (lengths[:, None] - 1 - turns).clamp(min=0)[..., None]

        def turned(each: Tensor) -> Tensor:
            return each.gather(1, backwards.expand_as(each))

        return torch.cat([self._read(sequences, "l0"), turned(self._read(turned(sequences), "l0_reverse"))], dim=2)

    def _read(self, sequences: Tensor, layer: str) -> Tensor:
        def weights(name: str) -> Tensor:
            gates = getattr(self.frame_encoder, f"{name}_{layer}").chunk(len(GATE_ORDER))
            return torch.cat([gates[gate] for gate in GATE_ORDER])[None]

        count, longest, _ = sequences.shape
        blank, lengths = sequences.new_zeros(count, 1, self.frame_encoder.hidden_size), torch.full([count], longest)
        bias = weights("bias_ih") + weights("bias_hh")
        return lstm(sequences, blank, lengths, weights("weight_ih"), weights("weight_hh"), bias)[:, 0]


def flattened(decoding: Decoding) -> Named:
    named = decoding._asdict()
    return {f"kept.{name}": each for name, each in named.pop("kept")._asdict().items()} | named


class Stage(nn.Module):
    """One method of a policy, from named tensors to named tensors. What it leaves as it was is no output."""

    def __init__(self, policy: Pointer, name: str, kept_type: Any) -> None:
        super().__init__()
        self.policy, self.name, self.kept_type = policy, name, kept_type

    def forward(self, given: Named) -> Named:
        return {name: each.clone() for name, each in self._run(given).items() if each is not given[name]}

    def _run(self, given: Named) -> Named:
        pool = Pool(**{field.name: given[field.name] for field in fields(Pool)})
        if self.name == "start":
            return flattened(self.policy.start(pool))
        kept = self.kept_type(**{name: given[f"kept.{name}"] for name in self.kept_type._fields})
        decoding = Decoding(kept, given["available"], given["state"], given["memory"])
        if self.name == "look":
            policy, seen = self.policy.look(pool, decoding)
            return {"policy": policy, SEEN: seen}
        return flattened(self.policy.take(pool, decoding, given[SEEN], given["pick"]))


class WithWeightsAsInputs(nn.Module):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.run = lambda weights, given: functional_call(stage, weights, (given,))

    def forward(self, given: Named) -> Named:
        weights = {name: each for name, each in given.items() if name.startswith(WEIGHT_PREFIX)}
        return self.run(weights, given)


def example_pool() -> Pool:
    random = np.random.default_rng(0)
    vectors, images = (unit(random.normal(size=(count, FRAME_WIDTH))) for count in (FRAMES, IMAGES))
    frames = Frames(
        vectors=vectors,
        subjects=vectors,
        videos=np.arange(FRAMES) % VIDEOS,
        matches=random.random(FRAMES),
        video_matches=random.random(FRAMES),
        support=random.random((FRAMES, len(Support._fields))),
        are_matches=np.ones(FRAMES, bool),
        times=np.arange(2.0 * FRAMES).reshape(-1, 2),
        positions=random.random(FRAMES),
        texts=random.random((FRAMES, TEXT_WIDTH)),
        guides=Guides(images, images),
    )
    return make_pool(frames).map(torch.tensor)


def trace(form: Form, stage: str) -> Any:
    policy, pool = new_policy(form, FRAME_WIDTH, TEXT_WIDTH).requires_grad_(False), example_pool()
    decoding = policy.start(pool)
    chances, seen = policy.look(pool, decoding)
    example = vars(pool) | flattened(decoding) | policy.state_dict(prefix=WEIGHT_PREFIX)
    example |= {"policy": chances, SEEN: seen, "pick": torch.tensor([0])}
    example = {name: each.clone(memory_format=torch.contiguous_format) for name, each in example.items()}
    open_axes = {
        name: {axis: Dim.DYNAMIC for axis, size in enumerate(each.shape) if size in OPEN_SIZES}
        for name, each in example.items()
    }
    traceable = TracedPaperPointer(FRAME_WIDTH, TEXT_WIDTH) if form == "paper" else policy
    module = WithWeightsAsInputs(Stage(traceable, stage, type(decoding.kept)))
    program = torch.export.export(module, (example,), dynamic_shapes=(open_axes,))
    # OpenVINO converts an LSTM's cell only in pieces.
    cell, split = torch.ops.aten.lstm_cell.default, torch.ops.aten.unsafe_split.Tensor
    graph = ov.convert_model(
        program.run_decompositions({cell: torch.export.default_decompositions()[cell], split: torch.split}),
        extension=[ov.frontend.ConversionExtension(name, convert) for name, convert in CONVERSIONS.items()],
    )
    # From the end, because the converter takes a first input that is unused for `self`, and drops it.
    for (name, each), parameter in zip(reversed(example.items()), reversed(graph.get_parameters()), strict=False):
        parameter.friendly_name = name
        parameter.partial_shape = ov.PartialShape([-1 if size in OPEN_SIZES else size for size in each.shape])
        if not parameter.output(0).get_target_inputs():
            graph.remove_parameter(parameter)
    for name, result in zip(program.call_spec.out_spec.context, graph.get_results(), strict=True):
        result.friendly_name = f"{name}{OUTPUT_SUFFIX}"
    graph.validate_nodes_and_infer_types()
    return graph


def write_graphs(file: Path) -> None:
    with TemporaryDirectory() as folder, ZipFile(file, "w") as bundle:
        for form in get_args(Form):
            for stage in STAGES:
                save_graph(trace(form, stage), Path(folder, f"{form}-{stage}.xml"))
        for part in sorted(Path(folder).iterdir()):
            bundle.writestr(ZipInfo(part.name), part.read_bytes(), ZIP_DEFLATED)  # With no date, it is reproducible.


if __name__ == "__main__":
    write_graphs(GRAPHS_FILE)
