"""A bounding volume hierarchy over boxes seen from above, so that a query costs the logarithm of their count.

The tree is complete and binary. Node 1 is the root, the children of node n are 2n and 2n + 1, and the second
half of the nodes are the leaves. A kernel can therefore walk it without a stack.
"""

import math

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers, Record, Records, blanks
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import TOUCHING_M

CURVE_BITS = 24  # For each axis. That tells apart boxes 1 mm from each other in a course of 16 km.


class Node(Record):
    low_x_m: float
    low_y_m: float
    high_x_m: float
    high_y_m: float
    box: int  # Only a leaf has one.


def make_tree(centres_m: Floats, reaches_m: Floats) -> Records[Node]:
    """Each box reaches so far from its centre along x and y."""
    keys = np.empty(len(centres_m), np.int64)
    _set_curve_keys(keys, centres_m)
    tree = blanks(Node, 2 << (len(keys) - 1).bit_length())
    _fill_tree(tree, keys.argsort(), centres_m, reaches_m)
    return tree


@kernel
def _set_curve_keys(keys: Integers, centres_m: Floats) -> None:
    """Each box's place along a Z-order curve, which keeps neighbours together."""
    extent_m = 1.0
    for index in range(len(keys)):
        extent_m = max(extent_m, abs(centres_m[index, 0]), abs(centres_m[index, 1]))
    steps_a_metre = ((1 << CURVE_BITS) - 1) / (2 * extent_m)
    for index in range(len(keys)):
        x = int((centres_m[index, 0] + extent_m) * steps_a_metre)
        y = int((centres_m[index, 1] + extent_m) * steps_a_metre)
        key = 0
        for bit in range(CURVE_BITS):
            key |= (x >> bit & 1) << 2 * bit | (y >> bit & 1) << 2 * bit + 1
        keys[index] = key


@kernel
def _fill_tree(tree: Records[Node], order: Integers, centres_m: Floats, reaches_m: Floats) -> None:
    leaves = len(tree) // 2
    for place in range(leaves):
        leaf = tree[leaves + place]
        leaf.low_x_m, leaf.low_y_m, leaf.high_x_m, leaf.high_y_m = math.inf, math.inf, -math.inf, -math.inf
        if place < len(order):
            box = leaf.box = order[place]
            reach_x_m, reach_y_m = reaches_m[box, 0] + 2 * TOUCHING_M, reaches_m[box, 1] + 2 * TOUCHING_M
            leaf.low_x_m, leaf.high_x_m = centres_m[box, 0] - reach_x_m, centres_m[box, 0] + reach_x_m
            leaf.low_y_m, leaf.high_y_m = centres_m[box, 1] - reach_y_m, centres_m[box, 1] + reach_y_m
    for number in range(leaves - 1, 0, -1):
        node, left, right = tree[number], tree[2 * number], tree[2 * number + 1]
        node.low_x_m, node.high_x_m = min(left.low_x_m, right.low_x_m), max(left.high_x_m, right.high_x_m)
        node.low_y_m, node.high_y_m = min(left.low_y_m, right.low_y_m), max(left.high_y_m, right.high_y_m)


@kernel
def node_after(number: int) -> int:
    """The next node that is not below this one, or 0 at the end of the tree."""
    number += 1
    while number % 2 == 0:
        number >>= 1
    return 0 if number == 1 else number


@kernel
def next_leaf(tree: Records[Node], leaf: int, point: Vec, reach_m: float) -> int:
    """The next leaf whose box may come within `reach_m` of a point, along x and along y.

    Give 0 to get the first. After the last it returns 0.
    """
    number = node_after(leaf) if leaf else 1
    while number:
        node = tree[number]
        apart_x_m = max(node.low_x_m - point.x, point.x - node.high_x_m)
        apart_y_m = max(node.low_y_m - point.y, point.y - node.high_y_m)
        if not (apart_x_m <= reach_m and apart_y_m <= reach_m):
            number = node_after(number)
        elif 2 * number < len(tree):
            number *= 2
        else:
            break
    return number
