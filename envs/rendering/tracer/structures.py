"""What the tracer's compiled code reads and writes."""

from typing import Any, TypeAlias

import mujoco
from numba import float32, float64, int32, int64, intp, uint8

from ...compiled import mujoco as c
from ...compiled.lanes import FLOATS, INTS, LANES, VECTOR
from ...compiled.structs import Array, Pointer, Struct

PLANE, HFIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, SDF, SKIN = (
    getattr(mujoco.mjtGeom, f"mjGEOM_{name}").value
    for name in "PLANE HFIELD SPHERE CAPSULE ELLIPSOID CYLINDER BOX MESH SDF SKIN".split()  # noqa: SIM905
)
PIXELS, GRAY, DEPTH, SEGMENTATION = range(4)  # what a view draws
MAX_LIGHTS = 8  # OpenGL's
MAX_LEVELS = 32
TILE_WIDTH = 4
TILE_HEIGHT = LANES // TILE_WIDTH  # a tile of pixels fills the lanes
SAMPLES = 4
MAP_SIDE = 40  # vertices along a light map, in whole lanes

GEOM, SCENE, LIGHT = map(c.struct, ("mjvGeom", "mjvScene", "mjvLight"))

TEXTURE = Struct(
    "Texture",
    image=Pointer(uint8),  # read only while the texels are built
    channels=int32,
    width=int32,
    height=int32,  # of one face
    faces=int32,  # 6 for a cube whose faces differ
    is_cube=int32,
    levels=int32,
    has_alpha=int32,
    texels=Pointer(int32),  # RGB in the low bytes. Each face has a border, so reads never wrap
    level_starts=Array(int32, MAX_LEVELS),
)

# A mesh is a tree whose nodes hold eight boxes, and whose leaves hold eight triangles.
NODE = Struct("Node", low=VECTOR, high=VECTOR, first_child=int32)
LEAF = Struct("Leaf", corner=VECTOR, edge1=VECTOR, edge2=VECTOR)
TRIANGLES = Struct(
    "Triangles",
    vertices=Pointer(float32),
    faces=Pointer(int32),  # three indices a triangle, in the order of the leaves
    normals=Pointer(float32),  # none for flat shading
    normal_faces=Pointer(int32),
    texcoords=Pointer(float32),
    texcoord_faces=Pointer(int32),
    crease=float32,  # a vertex normal with a smaller cosine to its face's gives way to that
    leaves=Pointer(LEAF),
    leaf_count=int32,
    nodes=Pointer(NODE),  # from the parents of the leaves up to the root
    node_count=int32,
    low=Array(float32, 3),
    high=Array(float32, 3),
)

RECTANGLE = Struct("Rectangle", left=int32, right=int32, bottom=int32, top=int32)
RAYS = Struct(
    "Rays",  # an eye's rays in a geom's frame
    shared=Array(float32, 3),  # their origin; or for an orthographic eye, their direction
    corner=Array(float32, 3),  # the other of those two, at the image's lower left corner
    along_x=Array(float32, 3),  # what that changes by from one pixel to the next
    along_y=Array(float32, 3),
)
SHAPE = Struct(
    "Shape",  # a geom of the scene, and what is worked out for it once a frame
    geom=Pointer(GEOM),
    kind=int32,
    triangles=Pointer(TRIANGLES),
    texture=Pointer(TEXTURE),
    repeats=Array(float32, 2),  # of the texture
    uniform=int32,  # whether those count in metres
    centre=Array(float32, 3),  # of a box around it, in the geom's frame
    half=Array(float32, 3),
    cell=Array(float32, 2),  # the sides of a plane's cells
    middle=Array(float32, 3),  # of a sphere around it, in the world
    radius=float32,
    alpha=float32,
    transparent=int32,
    in_raster=int32,
    distance=float32,  # by which transparent shapes are sorted
    # The rest has a value for each eye.
    on_screen=Array(RECTANGLE, 2),  # the pixels that it may touch
    rays=Array(RAYS, 2),
)

EYE = Struct(
    "Eye",  # the ray of a pixel (x, y) is linear in both
    position=VECTOR,
    forward=VECTOR,
    right=VECTOR,
    up=VECTOR,
    left=float32,  # where the image starts, at a depth of 1
    bottom=float32,
    pixel_width=float32,
    pixel_height=float32,
    near=float32,
    far=float32,
    orthographic=int32,
    mirrored=int32,  # 0 or 1, so it is also the eye's index
)
SHORTLIST = Struct(
    "Shortlist",  # the shapes that an eye may see in a part of the image, opaque ones first
    shapes=Pointer(int32),
    opaque=int32,
    count=int32,
)

SKY_TILE = Struct("SkyTile", rgb=INTS)  # a byte each, or -1 until it is needed
KEPT_SKY = Struct(
    "KeptSky",  # the sky looks the same from anywhere, so it is kept until the camera turns
    tiles=Pointer(SKY_TILE),
    corner=VECTOR,  # the rays that it is for
    across=VECTOR,
    upwards=VECTOR,
    asset_version=int32,
)
LIGHT_MAP = Struct(
    "LightMap",  # the colours at the vertices of a part of the floor, for each pass of lighting
    first=VECTOR,  # the cell that it starts at
    cells=VECTOR,  # how many it has, along x and y
    colours=Pointer(int32),  # ten bits for each of red, green and blue
)
KEPT_SHAPE = Struct("KeptShape", geom=GEOM, shape=SHAPE)
MEMORY = Struct(
    "Memory",  # what a view keeps from one frame to the next
    columns=int32,  # of tiles
    rows=int32,
    pixels=Pointer(int32),  # RGB in the low bytes, from the bottom row up, for whole tiles
    stale=Pointer(uint8),  # whether each tile must be drawn anew
    sky=KEPT_SKY,
    light_map=LIGHT_MAP,
    # The rest is the scene that the pixels show.
    eye=EYE,
    lights=Array(LIGHT, MAX_LIGHTS),
    haze_colour=Array(float32, 3),
    counts=Array(int32, 5),
    shapes=Pointer(KEPT_SHAPE),
)

RASTER = Struct(
    "Raster",  # the nearest triangle of each sample. A row of pixels has a row for each sample
    nearness=Pointer(float32),  # one over the depth, or 0
    shapes=Pointer(int32),
    triangles=Pointer(int32),
    width=int32,
    height=int32,
    limit=VECTOR,  # its dot product with (x, y, 1) is the nearness from which the eye sees
)

MATERIALS = Struct(
    "Materials", texid=Pointer(int32), texrepeat=Pointer(float32), texuniform=Pointer(uint8)
)
OVERLAY = Struct(
    "Overlay",  # shifts that an array of the model or the data has just while the scene is made
    values=intp,
    shifts=Pointer(float64),
    saved=Pointer(float64),
    count=int32,
    is_double=int32,
    is_colour=int32,  # whether depth and segmentation go without
)
# Why a view is left to OpenGL, beside a geom's type.
HULL, FACETS, TEXTURE_ALPHA, WIDE_SPOT = range(-4, 0)

WORLD = Struct(
    "World",  # one simulation, as the tracer sees it
    model=intp,
    data=intp,
    options=intp,
    scene=Pointer(SCENE),
    textures=Pointer(TEXTURE),
    meshes=Pointer(TRIANGLES),
    height_fields=Pointer(TRIANGLES),
    skins=Pointer(TRIANGLES),
    sky=Pointer(TEXTURE),
    asset_version=int32,  # how often a texture, a mesh or a height field has been replaced
    haze=float32,
    haze_colour=Pointer(float32),
    shadows=int32,
    shadow_clip=float32,
    shadow_scale=float32,
    shadow_texel=float32,
    multisampled=int32,
    box_cells=int32,
    faceted=int32,  # whether OpenGL would draw round shapes with so few facets that they show
    materials=MATERIALS,
    overlays=Pointer(OVERLAY),
    overlay_count=int32,
    camera_places=Pointer(float64),
    camera_turns=Pointer(float64),
    camera_moves=Pointer(float64),  # twelve numbers for each camera, as in `Look`; or none
    # The rest is worked out for each frame.
    memory=Pointer(MEMORY),  # of the view that is being drawn
    shapes=Pointer(SHAPE),
    order=Pointer(int32),  # the opaque shapes, then the transparent ones from near to far
    opaque=int32,
    casters=Pointer(int32),  # of shadows: planes, then the others
    plane_casters=int32,
    caster_count=int32,
    caster_middle=Array(float32, 3),  # of a sphere around those others
    caster_radius=float32,
    lights=Array(int32, MAX_LIGHTS),  # those that cast no shadow come first
    unshadowed=int32,
    light_count=int32,
    spot_cosines=Array(float32, MAX_LIGHTS),
    shadow_slopes=Array(float32, MAX_LIGHTS),
    shadow_axes=Array(float32, 6 * MAX_LIGHTS),  # two for each, along the sides of its shadow map
    floor=int32,  # the first plane, or -1
    mirror=int32,  # a shape, or -1
    horizon=int32,  # the infinite plane under the haze, or -1
    eyes=Array(EYE, 2),  # the camera, and its image in the mirror
    rasters=Array(RASTER, 2),
    in_row=Array(SHORTLIST, 2),  # for the present row of tiles
    in_tile=Array(SHORTLIST, 2),
    undrawable=int32,  # the type of a geom that the tracer cannot draw, another reason, or 0
)

VIEW = Struct(
    "View",  # one image to draw
    world=Pointer(WORLD),
    memory=Pointer(MEMORY),
    camera=intp,
    camera_id=int32,
    kind=int32,
    centres_planes=int32,  # as in `Look`
    labels=int32,  # whether a pixel shows the nearest surface at its centre, even a transparent one
    coloured=int32,  # whether the overlays of colour count
    height=int32,
    width=int32,
    batch=Pointer(intp),  # where the address of the array that it goes into is kept
    offset=intp,  # of its first value in that array, in bytes
    pixel_stride=int64,  # in values, as several cameras' images may be interleaved
    value_stride=int64,  # between a pixel's values, which may lie in planes
)
# What a thread draws for one copy.
JOB = Struct("Job", views=Pointer(VIEW), count=int32, undrawn=int32)

SAMPLE = Struct(
    "Sample",  # one of the points in each pixel of a tile
    start=FLOATS,  # the depths between which its ray looks
    depth=FLOATS,
    shape=INTS,  # what it has hit, or -1
    triangle=INTS,
    colour=VECTOR,
)
TILE = Struct(
    "Tile",
    x=FLOATS,  # of each pixel's lower left corner
    y=FLOATS,
    samples=Array(SAMPLE, SAMPLES),  # before the scalars, so that no lanes straddle a cache line
    left=int32,
    bottom=int32,
    number=int32,  # row by row
    count=int32,
    offsets=Array(float32, 2 * SAMPLES),
)

# For annotations: pointers to those structures, whose fields a type checker cannot know.
Eye: TypeAlias = Any
Geom: TypeAlias = Any
Light: TypeAlias = Any
LightMap: TypeAlias = Any
MeshRecord: TypeAlias = Any  # TRIANGLES
Raster: TypeAlias = Any
Sample: TypeAlias = Any
Shape: TypeAlias = Any
TextureRecord: TypeAlias = Any  # TEXTURE
Tile: TypeAlias = Any
View: TypeAlias = Any
ViewMemory: TypeAlias = Any  # MEMORY
World: TypeAlias = Any
