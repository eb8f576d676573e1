"""Brings the weights of an earlier release, from a checkpoint or a policy file, to today's layer names."""

from typing import TypeVar

Weight = TypeVar("Weight")

VERSION_1_LAYERS = {
    "feel": "state_encoder",
    "motion": "state_encoder",
    "context": "ground_conditioning",
    "look": "ground_encoder",
    "blocks": "ground_blocks",
    "judge": "cost_head",
    "prefer": "preference_head",
    "eyes": "depth_encoders",
    "join": "depth_fusion",
    "think": "hidden_layers",
}


def rename_layers(weights: dict[str, Weight]) -> dict[str, Weight]:
    """No name of version 1 is in use today, so weights of any version may be given."""
    # Every network of version 1 ended in `carry`. In the stock network, that gave only the body's motion.
    layers = VERSION_1_LAYERS | {"carry": "body_head" if "judge.weight" in weights else "action_head"}
    renamed = {}
    for name, weight in weights.items():
        layer, dot, rest = name.partition(".")
        renamed[layers.get(layer, layer) + dot + rest] = weight
    return renamed
