"""Triangles: meshes, height fields and skins, each in a bounding volume hierarchy."""

import math
from typing import Any

import numpy as np
from numba import float32, int32

from ...compiled import jit
from ...compiled.lanes import (
    LANES,
    Floats,
    Ints,
    Mask,
    Vector,
    gather,
    gather_triples,
    lane,
    lane_numbers,
    lowest_bit,
    maximum,
    minimum,
    set_lanes,
    vector,
    where,
)
from ...compiled.structs import Array, Struct, address_of, at, local
from ...compiled.vectors import cross, dot, gather_vectors, largest, normalized, smallest, write
from .structures import LEAF, NODE, TRIANGLES, MeshRecord

_DEEPEST = 96  # entries of the stack: eight for each of twelve levels
_STACK = Struct("Stack", child=Array(int32, _DEEPEST), depth=Array(float32, _DEEPEST))
_NOWHERE = 1e30  # where the boxes of missing children lie

Indexed = tuple[np.ndarray, np.ndarray]  # values, and three indices into them for each triangle


class Triangles:
    """A mesh with its hierarchy of boxes. Its vertices are read in place, so they can move."""

    def __init__(
        self,
        vertices: Indexed,
        normals: Indexed | None = None,
        texcoords: Indexed | None = None,
        crease: float = -2.0,
        order: np.ndarray | None = None,
    ) -> None:
        order = nearby_order(*vertices) if order is None else order
        order = np.pad(order, (0, -len(order) % LANES), "edge")
        self.record = record = TRIANGLES.zeros()
        self._arrays = {"leaves": LEAF.zeros(len(order) // LANES)}
        self._arrays["nodes"] = _nodes(len(order) // LANES)
        for values, faces, given in (
            ("vertices", "faces", vertices),
            ("normals", "normal_faces", normals),
            ("texcoords", "texcoord_faces", texcoords),
        ):
            if given is not None:
                self._arrays[values] = np.ascontiguousarray(given[0], np.float32)
                self._arrays[faces] = given[1][order].astype(np.int32)
        for name, array in self._arrays.items():
            record[name] = array.ctypes.data
        record["leaf_count"], record["node_count"] = map(len, list(self._arrays.values())[:2])
        record["crease"] = crease

    def build(self, function: Any) -> "Triangles":
        """Builds the hierarchy with `function`, which is the compiled `build_tree`."""
        function.ctypes(self.record.ctypes.data, 0)
        return self


def nearby_order(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Sorts triangles so that each aligned run of 2^k of them lies close together."""
    centres = vertices[faces].sum(axis=1)
    order = np.arange(len(faces))
    span = 2 ** math.ceil(math.log2(len(faces)))
    while span > LANES:
        points = centres[order]
        starts = np.arange(0, len(faces), span)
        extents = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
        runs = np.arange(len(faces)) // span
        along = np.take_along_axis(points, extents.argmax(axis=1)[runs, None], axis=1)[:, 0]
        order = order[np.lexsort((along, runs))]
        span = span // 2
    return order


def _nodes(leaves: int) -> np.ndarray:
    """Returns the nodes of a hierarchy over so many leaves.

    Children are numbered through: first the leaves, and then the nodes.
    """
    firsts: list[np.ndarray] = []
    start = 0
    end = leaves
    while not firsts or end - start > 1:
        firsts.append(np.arange(start, end, LANES))
        start = end
        end += len(firsts[-1])
    nodes = NODE.zeros(end - leaves)
    nodes["first_child"] = np.concatenate(firsts)
    return nodes


def height_field(heights: np.ndarray, size: np.ndarray) -> Indexed:
    """Returns the triangles of a height field: its surface, its four walls and its bottom."""
    rows, columns = heights.shape
    x, y = np.meshgrid(np.linspace(-1, 1, columns) * size[0], np.linspace(-1, 1, rows) * size[1])
    top = np.stack([x, y, heights * size[2]], axis=-1).reshape(-1, 3)
    grid = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = (
        part.ravel() for part in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1])
    )
    rim = np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[:0:-1, 0]])
    foot = len(top) + np.arange(len(rim))
    next_rim = np.roll(rim, -1)
    next_foot = np.roll(foot, -1)
    corners = foot[[0, columns - 1, columns + rows - 2, 2 * columns + rows - 3]]
    triangles = [(d, a, c), (a, b, c), (foot, next_foot, next_rim), (foot, next_rim, rim)]
    triangles.append((corners[[0, 0]], corners[[2, 3]], corners[[1, 2]]))
    vertices = np.concatenate([top, top[rim] * (1, 1, 0) - (0, 0, size[3])])
    return vertices, np.concatenate([np.stack(three, axis=1) for three in triangles])


def build_tree(argument: Any, _copy: int) -> None:
    fit(at(argument, TRIANGLES))


@jit
def fit(mesh: MeshRecord) -> None:
    """Computes a mesh's leaves and bounding boxes from where its vertices are now."""
    for i in range(mesh.leaf_count):
        a, b, c = _corners(mesh.vertices, mesh.faces, lane_numbers() + LANES * i)
        leaf = mesh.leaves[i]
        leaf.corner = a
        leaf.edge1 = b - a
        leaf.edge2 = c - a
    for i in range(mesh.node_count):
        node = mesh.nodes[i]
        end = mesh.leaf_count + i
        if i + 1 < mesh.node_count:
            end = mesh.nodes[i + 1].first_child
        node.low = node.high = vector(_NOWHERE, _NOWHERE, _NOWHERE)
        for child in range(node.first_child, end):
            low, high = _box_of(mesh, child)
            its_lane = lane_numbers() == child - node.first_child
            node.low = where(its_lane, low, node.low)
            node.high = where(its_lane, high, node.high)
    low, high = _box_of(mesh, mesh.leaf_count + mesh.node_count - 1)
    write(mesh.low, low)
    write(mesh.high, high)


@jit
def _box_of(mesh: MeshRecord, child: int) -> tuple[Vector, Vector]:
    if child < mesh.leaf_count:
        leaf = mesh.leaves[child]
        lows = leaf.corner + minimum(minimum(leaf.edge1, leaf.edge2), 0.0)
        highs = leaf.corner + maximum(maximum(leaf.edge1, leaf.edge2), 0.0)
    else:
        node = mesh.nodes[child - mesh.leaf_count]
        lows = node.low
        highs = where(node.low.x < _NOWHERE, node.high, -_NOWHERE)
    low = _one(lows, 0)
    high = _one(highs, 0)
    for i in range(1, LANES):
        low = minimum(_one(lows, i), low)
        high = maximum(_one(highs, i), high)
    return low, high


@jit
def _one(vectors: Vector, i: int) -> Vector:
    """Returns a vector that has lane i in every lane."""
    return vector(lane(vectors.x, i), lane(vectors.y, i), lane(vectors.z, i))


@jit
def _corners(values: Any, faces: Any, triangle: Ints) -> tuple[Vector, Vector, Vector]:
    a, b, c = gather_triples(faces, 3 * triangle)
    return gather_vectors(values, a), gather_vectors(values, b), gather_vectors(values, c)


@jit
def trace(
    mesh: MeshRecord,
    origin: Vector,
    direction: Vector,
    start: Floats,
    end: Floats,
    rays: Mask,
    any_hit: bool,
) -> tuple[Floats, Ints]:
    """Returns the depth and the number of each ray's nearest front face.

    With `any_hit`, any face will do, as for a shadow.

    Neighbouring rays seldom meet the same small triangles, so each ray goes alone, and the lanes
    hold the eight boxes or triangles that it is tested against.
    """
    stack = local(_STACK)
    triangles = lane_numbers() * 0
    left = set_lanes(rays)
    while left:
        i = lowest_bit(left)
        left &= left - 1
        ray = (_one(origin, i), _one(direction, i))
        near = lane(start, i)
        far = lane(end, i)
        depth, triangle = _trace_one(mesh, stack, ray[0], ray[1], near, far, any_hit)
        its_lane = lane_numbers() == i
        end = where(its_lane, depth, end)
        triangles = where(its_lane, triangle, triangles)
    return end, triangles


@jit
def _trace_one(
    mesh: MeshRecord,
    stack: Any,
    origin: Vector,
    direction: Vector,
    near: Any,
    far: Any,
    any_hit: bool,
) -> tuple[Any, int]:
    inverse = 1.0 / direction
    nearest_triangle = 0
    size = 1
    stack.child[0] = mesh.leaf_count + mesh.node_count - 1
    stack.depth[0] = near
    while size:
        size -= 1
        child = stack.child[size]
        if stack.depth[size] > far:
            continue
        if child < mesh.leaf_count:
            depths, met = _triangles(mesh.leaves[child], origin, direction, any_hit)
            hits = set_lanes(met & (depths > near) & (depths < far))
            while hits:
                i = lowest_bit(hits)
                hits &= hits - 1
                if lane(depths, i) < far:
                    far = lane(depths, i)
                    nearest_triangle = child * LANES + i
                size *= not any_hit
            continue
        node = mesh.nodes[child - mesh.leaf_count]
        below = size
        low = (node.low - origin) * inverse
        high = (node.high - origin) * inverse
        entries = maximum(largest(minimum(low, high)), near)
        present = node.low.x < _NOWHERE  # a ray of NaNs passes any box
        exits = smallest(maximum(low, high))
        hits = set_lanes(present & (entries <= minimum(exits, far)))
        while hits:  # the nearest box goes on top
            i = lowest_bit(hits)
            hits &= hits - 1
            place = size
            while place > below and stack.depth[place - 1] < lane(entries, i):
                stack.child[place] = stack.child[place - 1]
                stack.depth[place] = stack.depth[place - 1]
                place -= 1
            stack.child[place] = node.first_child + i
            stack.depth[place] = lane(entries, i)
            size += 1
    return far, nearest_triangle


@jit
def _triangles(leaf: Any, origin: Vector, direction: Vector, both_sides: bool) -> Any:
    """Intersects a ray with a leaf's triangles, by the test of Möller and Trumbore."""
    p = cross(direction, leaf.edge2)
    offset = origin - leaf.corner
    q = cross(offset, leaf.edge1)
    determinant = dot(leaf.edge1, p)
    inverse = 1.0 / determinant
    u = dot(offset, p) * inverse
    v = dot(direction, q) * inverse
    facing = (abs(determinant) if both_sides else determinant) > 0.0
    return dot(leaf.edge2, q) * inverse, facing & (u >= -1e-5) & (v >= -1e-5) & (u + v <= 1.00001)


@jit
def _weights(mesh: MeshRecord, triangle: Ints, point: Vector) -> tuple[Floats, Floats, Vector]:
    """Returns the shares of a triangle's second and third corner in a point, and its normal."""
    a, b, c = _corners(mesh.vertices, mesh.faces, triangle)
    normal = cross(b - a, c - a)
    scaled = normal * (1.0 / dot(normal, normal))
    return dot(cross(point - a, c - a), scaled), dot(cross(b - a, point - a), scaled), normal


@jit
def mesh_normal(mesh: MeshRecord, triangle: Ints, point: Vector) -> Vector:
    u, v, flat = _weights(mesh, triangle, point)
    flat = normalized(flat)
    if not address_of(mesh.normals):
        return flat
    a, b, c = _corners(mesh.normals, mesh.normal_faces, triangle)
    a = where(dot(a, flat) < mesh.crease, flat, a)
    b = where(dot(b, flat) < mesh.crease, flat, b)
    c = where(dot(c, flat) < mesh.crease, flat, c)
    return a + (b - a) * u + (c - a) * v


@jit
def mesh_texcoord(mesh: MeshRecord, triangle: Ints, point: Vector) -> Vector:
    u, v, _ = _weights(mesh, triangle, point)
    result = vector(0.0, 0.0, 0.0)
    shares = 1.0 - u - v, u, v
    for i, corner in enumerate(gather_triples(mesh.texcoord_faces, 3 * triangle)):
        across = gather(mesh.texcoords, 2 * corner)
        along = gather(mesh.texcoords, 2 * corner + 1)
        result += shares[i] * vector(across, along, 0)
    return result
