"""The encoder: survey the cloud, plan, voxelise, tile, code the tiles, and pack them."""

from collections.abc import Iterable

from pcgc.arrays import Floats, Ints
from pcgc.codec.catalogue import own_model, shipped_model
from pcgc.codec.decoder import decode_tiles
from pcgc.codec.options import EncodeOptions
from pcgc.codec.planning import Plan, Planner
from pcgc.codec.rate_control import encode_at_rate
from pcgc.codec.result import Encoded
from pcgc.codec.statistics import Survey
from pcgc.codec.voxels.tile import CodedTile, TileCodec, fingerprint_of
from pcgc.errors import StreamError
from pcgc.geometry.grid import Grid
from pcgc.geometry.tiles import split_by_share, split_into_tiles
from pcgc.layout import LasFrame
from pcgc.limits import DEFAULT_CUBE_SIZE, DEFAULT_QUALITY
from pcgc.nets.backends.devices import backend_for, check_device, host_kernel
from pcgc.nets.model import Model
from pcgc.nets.shipped import DENSE, SPARSE
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream import container
from pcgc.stream.container import Stream, TileSection

# Voxels. A sparse tile has about as many cells on each level as it has voxels, so it needs more memory for each.
DENSE_TILE_SIZE = 1_200_000
SPARSE_TILE_SIZE = 300_000
# Outside this range of mean neighbours one shipped model always wins; within it, both are tried on a sample.
DOUBTFUL_NEIGHBOURS = (3.0, 10.0)
TRIAL_VOXELS = 8000
FEW_CORRECTIONS = 0.1  # of the stream: a finer mode would cost more than it saves of them
VOXELS_FOR_A_CUBE_SIZE = {DEFAULT_CUBE_SIZE: 300_000, 16: 30_000, 8: 0}  # enough cubes to share finely between plans


def encode_points(
    points: Floats, las: LasFrame | None, options: EncodeOptions, progress: Progress = unreported
) -> Encoded:
    """Encode finite float64 points."""
    check_device(options.device)
    with Workers(options.threads) as workers:
        workers.meanwhile(host_kernel)
        encoder = _Encoder(Survey(points, las), options, workers, progress)
        encoded = encoder.run()
        if options.verify:
            tiles = decode_tiles(container.unpack(encoded.stream), options.model, options.device, workers, progress)
            if tuple(map(fingerprint_of, tiles)) != encoded.fingerprints:
                raise StreamError("verification failed: the stream does not decode to what was encoded")
    return encoded


class _Encoder:
    def __init__(self, survey: Survey, options: EncodeOptions, workers: Workers, progress: Progress) -> None:
        self._survey, self._options, self._workers, self._progress = survey, options, workers, progress
        self._own_model = own_model(options.model) if options.model else None
        self._planner = Planner(survey, options, lambda: self._lossy_model().ladder)

    def run(self) -> Encoded:
        options, planner = self._options, self._planner
        if len(self._survey.points) == 0:
            return self._packed(Plan(Grid()), self._lossy_model(), options.cube_size or DEFAULT_CUBE_SIZE, [], 0, 0.0)
        if options.lossless:
            return self._smallest(planner.lossless())
        if options.max_error:
            return self._smallest(planner.for_max_error(options.max_error))
        if options.bpp:
            return encode_at_rate(options.bpp, lambda q: self._smallest(planner.for_quality(q)), self._follow)
        return self._smallest(planner.for_quality(options.quality or DEFAULT_QUALITY))

    def _smallest(self, plans: Iterable[Plan]) -> Encoded:
        tried = []
        for plan in plans:
            tried.append(self._follow(plan))
            if plan.mode is not None and tried[-1].correction_bytes <= FEW_CORRECTIONS * len(tried[-1].stream):
                break
        return min(tried, key=lambda encoded: len(encoded.stream))

    def _follow(self, plan: Plan) -> Encoded:
        grid, cube_size = plan.grid, self._options.cube_size or DEFAULT_CUBE_SIZE
        voxelised = self._survey.voxelised(grid)
        voxels = voxelised.voxels
        parts = [(plan, voxels)]
        if plan.coarser:
            if not self._options.cube_size:
                cube_size = next(size for size, least in VOXELS_FOR_A_CUBE_SIZE.items() if len(voxels) >= least)
            parts = list(zip((plan.coarser, plan), split_by_share(voxels, cube_size, plan.coarser_share), strict=True))

        keeps_all = all(part.mode is None for part, _ in parts)
        model = self._lossless_model(grid, voxels) if keeps_all else self._lossy_model()
        tile_size = self._options.tile_size or (DENSE_TILE_SIZE if self._survey.is_dense(grid) else SPARSE_TILE_SIZE)
        tiles = [(part, tile) for part, share in parts for tile in split_into_tiles(share, cube_size, tile_size)]

        # An exact stream is written without rounding. The error comes first: finding `own_grid` voxelises again.
        exact = keeps_all and voxelised.error == 0 and grid == self._survey.own_grid
        grid_error = 0.0 if exact else self._survey.error_of(grid, cube_size)
        codec, voxel_size = self._codec(model, cube_size), max(grid.voxel_size)

        def encode_tile(job: tuple[Plan, Ints]) -> CodedTile:
            return codec.encode(job[1], job[0].mode, (job[0].bound - grid_error) / voxel_size)

        coded = list(self._progress(self._workers.each_job(encode_tile, tiles), len(tiles)))
        error = grid_error + max(tile.error for tile in coded) * voxel_size
        return self._packed(plan, model, cube_size, coded, len(voxels), error)

    def _packed(
        self, plan: Plan, model: Model, cube_size: int, coded: list[CodedTile], voxels: int, error: float
    ) -> Encoded:
        points, tiles = len(self._survey.points), [tile.tile for tile in coded]
        stream = Stream(
            model.hash, self._options.coder, cube_size, error == 0, points, plan.grid, self._survey.las, tiles
        )
        return Encoded(
            stream=container.pack(stream),
            points=points,
            voxels=voxels,
            decoded_points=sum(tile.voxels for tile in tiles),
            max_error=error,
            model=model.name,
            plan=plan,
            correction_bytes=sum(len(tile.sections[TileSection.CORRECTIONS]) for tile in tiles),
            fingerprints=tuple(tile.fingerprint for tile in coded),
        )

    def _codec(self, model: Model, cube_size: int) -> TileCodec:
        backend = backend_for(model, self._options.device, self._workers)
        return TileCodec(model, backend, self._options.coder, cube_size, self._workers)

    def _lossy_model(self) -> Model:
        return self._own_model or shipped_model(DENSE)

    def _lossless_model(self, grid: Grid, voxels: Ints) -> Model:
        if self._own_model:
            return self._own_model
        neighbours = self._survey.crowding(grid).neighbours
        if not DOUBTFUL_NEIGHBOURS[0] < neighbours < DOUBTFUL_NEIGHBOURS[1]:
            return shipped_model(SPARSE if neighbours <= DOUBTFUL_NEIGHBOURS[0] else DENSE)
        sample = voxels[max(len(voxels) - TRIAL_VOXELS, 0) // 2 :][:TRIAL_VOXELS]  # compact, being in Morton order

        def trial_size(model: Model) -> int:
            return len(self._codec(model, DEFAULT_CUBE_SIZE).encode(sample, None).tile.sections[TileSection.SKELETON])

        return min(map(shipped_model, (DENSE, SPARSE)), key=trial_size)
