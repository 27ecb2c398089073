"""Nav-ACT, the general policy: a transformer decoder from a history of observations to a chunk of actions."""

from typing import Any

import torch
from torch import Tensor, nn

from xnav.contract import signals, unified
from xnav.contract.embodiment import Footprint
from xnav.learning.student_settings import NetworkSettings
from xnav.learning.wayfinder import Wayfinder

_VELOCITY_SCALE = 0.5


class _Attention(nn.MultiheadAttention):
    """torch's attention without its masks and layouts, on tokens `[B n, width]`.

    It exports as far fewer operators, whose number rather than size sets the time of one robot's step. With the
    tokens as a matrix's rows, each linear layer of the decoder is one operator too. Each head of each token is a row
    of one product, so nothing is transposed, and `apart` keeps the heads from attending to each other.
    """

    apart: Tensor

    def __init__(self, width: int, heads: int, queries: int, keys: int) -> None:
        super().__init__(width, heads, batch_first=True)
        self.register_buffer("apart", torch.eye(heads).repeat(queries, keys).log(), persistent=False)

    def forward(self, query: Tensor, key: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:  # type: ignore[override]
        (queries, keys), size = self.apart.shape, self.head_dim

        def project(x: Tensor, rows: int, first: int, parts: int) -> tuple[Tensor, ...]:
            weight, bias = (
                values.unflatten(0, (3, self.num_heads, size))[first : first + parts].transpose(0, 1).flatten(0, 2)
                for values in (self.in_proj_weight, self.in_proj_bias)
            )
            x = nn.functional.linear(x, weight, bias).view(-1, rows, parts * size)
            return x.split(size, 2) if parts > 1 else (x,)

        if query is key:
            q, k, v = project(query, queries, 0, 3)
        else:
            q, k, v = *project(query, queries, 0, 1), *project(key, keys, 1, 2)
        mixed = (q @ k.transpose(1, 2) * size**-0.5 + self.apart).softmax(2) @ v
        return self.out_proj(mixed.view(-1, self.embed_dim)), None


class NavACT(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.wayfinder = Wayfinder(settings.wayfinder_width) if settings.wayfinder else None
        example = example_inputs(settings, 1)
        context_size = self.context(example, example["speed"]).shape[1]
        window_size = settings.history * unified.READING_SIZE + context_size
        if settings.decoder == "mlp":
            inner = [
                module for _ in range(settings.layers - 1) for module in (nn.SiLU(), nn.Linear(3 * width, 3 * width))
            ]
            last = nn.Linear(3 * width, settings.chunk * width)
            self.mlp = nn.Sequential(nn.Linear(window_size, 3 * width), *inner, nn.SiLU(), last)
        else:
            self._build_transformer(context_size, window_size)
        self.action_head, self.velocity_head = nn.Linear(width, unified.ACTION_SIZE), nn.Linear(width, 3)

    def _build_transformer(self, context_size: int, window_size: int) -> None:
        settings, width = self.settings, self.settings.width
        self.embed_reading, self.embed_context = nn.Linear(unified.READING_SIZE, width), nn.Linear(context_size, width)
        self.past = nn.Parameter(0.3 * torch.randn(settings.history, width))
        self.future = nn.Parameter(0.3 * torch.randn(settings.chunk, width))
        # Speeds and delays show as differences between readings, which attention is slow to learn to take.
        self.embed_window = nn.Linear(window_size, width)
        layer = nn.TransformerDecoderLayer(
            width,
            settings.heads,
            2 * width,
            dropout=0,
            activation=nn.functional.silu,
            batch_first=True,
            norm_first=True,
        )
        layer.self_attn = _Attention(width, settings.heads, settings.chunk, settings.chunk)
        layer.multihead_attn = _Attention(width, settings.heads, settings.chunk, settings.history)
        self.decoder = nn.TransformerDecoder(layer, settings.layers)
        for parameter in self.decoder.parameters():
            if parameter.ndim == 2:
                nn.init.xavier_uniform_(parameter, gain=0.7)

    def bearing(self, inputs: dict[str, Tensor]) -> Tensor:
        if self.wayfinder is None:
            return torch.atan2(inputs["goal"][:, 1], inputs["goal"][:, 0] + 1e-9)
        scene = (inputs[name] for name in ("ranges", "seen", "goal", "footprint"))
        return self.wayfinder.choose(self.wayfinder.features(*scene))

    def context(self, inputs: dict[str, Tensor], bearing: Tensor) -> Tensor:
        """The part of each observation that is only kept for the present step."""
        footprint, goal, pace = Footprint(*inputs["footprint"].unbind(1)), inputs["goal"], inputs["pace"]
        parts = [inputs["legged"][:, None], inputs["speed"][:, None], signals.goal(goal, signals.GOAL_HORIZON_M)]
        if self.wayfinder is None:
            scan = signals.nearness(inputs["ranges"]) + inputs["seen"] - 1
            parts += [3 * signals.goal(goal, signals.SCAN_RANGE_M), pace[:, None], scan]
        else:
            parts += [signals.route(bearing, pace), signals.proximity(footprint, inputs["ranges"])]
        if self.settings.knows_body:
            parts += [signals.outline(footprint), inputs["build"]]
        return torch.cat(parts, 1)

    def hidden(self, history: Tensor, context: Tensor) -> Tensor:
        """`[B, chunk, width]`."""
        window = torch.cat([history.flatten(1), context], 1)
        if self.settings.decoder == "mlp":
            return self.mlp(window).view(-1, self.settings.chunk, self.settings.width)
        observations = self.embed_reading(history) + self.embed_context(context)[:, None] + self.past
        queries = self.embed_window(window)[:, None] + self.future
        width = self.settings.width
        hidden = self.decoder(queries.view(-1, width), observations.view(-1, width), tgt_is_causal=False)
        return hidden.view(-1, self.settings.chunk, width)

    def act(self, history: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(history, context)
        return self.action_head(hidden), _VELOCITY_SCALE * self.velocity_head(hidden[:, -1])

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """From `unified.INPUTS` to `unified.OUTPUTS`."""
        bearing = self.bearing(inputs)
        return *self.act(inputs["history"], self.context(inputs, bearing)), bearing


def example_inputs(settings: NetworkSettings, count: int) -> dict[str, Tensor]:
    """Random inputs of plausible sizes."""
    generator = torch.Generator().manual_seed(0)
    spans = {
        "history": ((settings.history, unified.READING_SIZE), -1, 1),
        "ranges": ((signals.BEARINGS,), 0.8, signals.SCAN_RANGE_M),
        "seen": ((signals.BEARINGS,), 0, 1),
        "goal": ((2,), -5, 5),
        "speed": ((), 0.1, 1),
        "pace": ((), 0.1, 1),
        "footprint": ((3,), 0.1, 0.5),
        "build": ((9,), -1, 1),
        "legged": ((), 0, 1),
    }
    return {
        name: torch.empty(count, *shape).uniform_(a, b, generator=generator) for name, (shape, a, b) in spans.items()
    }
