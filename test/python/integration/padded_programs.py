"""Random padded programs. Many have a near miss: a step for which the padded cells do count."""

import math
import random

import torch
from torch.nn import functional as F

WIDTH, HEADS = 8, 2
FILLS = [-math.inf, -1e9, torch.finfo(torch.float32).min, -3.0]


class Program:
    """It takes `x`, weights for its steps, and two masks that need not be related."""

    def __init__(self, seed):
        self.seed = seed

    def __call__(self, x, weights, mask, other):
        # TorchDynamo and each eager call make the same choices.
        self.weights, self.masks = weights, [mask, mask, mask, other]
        for step, choices in self.steps:
            x = step(self, x, choices)
        return x

    def draw(self):
        rng = random.Random(self.seed)
        steps = rng.choices([*STEPS], [*STEPS.values()], k=rng.randint(1, 4))
        steps = [Program.linear, *steps, rng.choice(ENDS)]
        self.steps = [(step, [rng.randrange(24) for _ in range(5)]) for step in steps]
        return self

    def __str__(self):
        return ", ".join(f"{step.__name__}{choices}" for step, choices in self.steps)

    def linear(self, x, choices):
        return F.linear(x, self.weights[choices[0] % 4], self.weights[choices[1] % 4][0])

    def residual(self, x, choices):
        return x + [F.gelu, torch.tanh, F.silu][choices[2] % 3](self.linear(x, choices))

    def norm(self, x, choices):
        return [F.layer_norm, F.rms_norm][choices[0] % 2](x, [WIDTH], self.weights[0][1])

    def positions(self, x, choices):
        return x + F.embedding(torch.arange(x.shape[1]) % WIDTH, self.weights[choices[0] % 4])

    def swap_halves(self, x, _):
        first, second = x.chunk(2, -1)
        return torch.cat([second * first.sigmoid(), first], -1)

    def hide(self, scores, sees, choices):
        fill = FILLS[choices[0] % 4]
        if choices[1] % 2 and math.isfinite(fill):
            return scores + (1 - sees.float()) * fill
        return scores.masked_fill(~sees, fill)

    def attend(self, x, choices):
        parts = (x @ weight for weight in self.weights[:3])
        q, k, v = (own.unflatten(2, (HEADS, -1)).transpose(1, 2) for own in parts)
        sees, places = self.masks[choices[2] % 4][:, None, None], torch.arange(x.shape[1])
        if choices[3] % 3:
            sees = sees & (places <= places[:, None] - choices[3] % 2)
        if (kind := choices[4] % 6) == 0:
            mixed = F.scaled_dot_product_attention(q, k, v, sees)
        elif kind == 1:
            mixed = (F.silu(q @ k.mT) * sees) @ v / 4
        elif kind == 2:
            # The padded keys are in the divisor.
            mixed = ((q @ k.mT).softmax(-1) * sees) @ v
        else:
            scores = q @ k.mT - (places - places[:, None]).abs() * (kind - 3) / 4
            if kind == 5:
                scores = scores.masked_fill(~self.masks[3][:, None, None], -math.inf)
            mixed = self.hide(scores, sees, choices).softmax(-1) @ v
        return x + mixed.transpose(1, 2).flatten(2)

    def center(self, x, choices):
        return x - self.mean(x, choices)[:, None]

    def mix_items(self, x, choices):
        ways = [x.cumsum(1), x.flip(1), x - x.mean(1, True), x.softmax(1), x + x[:, -1:]]
        return self.linear(ways[choices[2] % 5], choices)

    def clear(self, x, choices):
        mask = self.masks[choices[0] % 4][..., None]
        return [x * mask, torch.where(mask, x, 0), x.masked_fill(~mask, 1), x * ~mask][
            choices[1] % 4
        ]

    def mean(self, x, choices):
        mask = self.masks[choices[0] % 4][..., None]
        return self.clear(x, choices).sum(1) / mask.sum(1).clamp(min=1)

    def total(self, x, choices):
        return (x.square().sum(2) * self.masks[choices[0] % 4]).sum()

    def most(self, x, choices):
        return self.hide(x, self.masks[choices[2] % 4][..., None], [choices[0], 0]).amax(1).tanh()

    def weigh(self, x, choices):
        scores = self.hide(x @ self.weights[3][0], self.masks[choices[2] % 4], choices)
        return torch.einsum("bl,bld->bd", scores.softmax(1), x)

    def pick(self, x, choices):
        last = self.masks[choices[0] % 4].sum(1) - 1
        return [x[:, 0], x[:, -2], x[torch.arange(len(x)), last]][choices[1] % 3]

    def both(self, x, choices):
        return self.mean(x, choices) + self.weigh(x, choices[::-1]) + x[:, 0] * (choices[4] % 2)


STEPS = {
    **dict.fromkeys([Program.residual, Program.norm, Program.positions, Program.swap_halves], 1),
    **dict.fromkeys([Program.center, Program.mix_items, Program.clear], 1),
    Program.attend: 5,
}
ENDS = [Program.clear, Program.mean, Program.total, Program.most, Program.weigh, Program.both]
ENDS.append(Program.pick)


def draw_arguments(seed, rows=6, length=7):
    """The masks have empty and full rows, and padding on either side and within."""
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(rows, length, WIDTH, generator=generator)
    weights = torch.randn(4, WIDTH, WIDTH, generator=generator) / 3
    mask, other = torch.rand(2, rows, length, generator=generator) < 0.6
    mask[0], mask[1], mask[2] = True, torch.arange(length) < 2, torch.arange(length) > 3
    if seed % 2:
        mask[3] = other[4] = False
    return x.requires_grad_(), weights.requires_grad_(), mask, other
