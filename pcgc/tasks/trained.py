"""A trained task network, and its file: safetensors, which also names the task, sizes and classes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import nn

from pcgc.arrays import Floats
from pcgc.errors import ModelError
from pcgc.nets.model import unknown_tensors
from pcgc.nets.shipped import TASK_NETWORKS, model_hash, model_path, shipped_path
from pcgc.tasks.kitti import Calibration
from pcgc.tasks.modelnet import resample
from pcgc.tasks.pointnet import PointNet, PointNetShape
from pcgc.tasks.pointnet2 import PointNet2, PointNet2Shape
from pcgc.tasks.voxel_rcnn.network import Detections, VoxelRcnn
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape

NetworkShape = PointNetShape | PointNet2Shape | VoxelRcnnShape
SHAPES: dict[str, type[NetworkShape]] = {
    "pointnet": PointNetShape,
    "pointnet2": PointNet2Shape,
    "voxel-rcnn": VoxelRcnnShape,
}


def build_network(shape: NetworkShape, classes: Sequence[str]) -> nn.Module:
    """An untrained network."""
    match shape:
        case PointNetShape():
            return PointNet(shape, len(classes))
        case PointNet2Shape():
            return PointNet2(shape, len(classes))
        case VoxelRcnnShape():
            return VoxelRcnn(shape)


def network_bytes(task: str, shape: NetworkShape, classes: Sequence[str], network: nn.Module, steps: int) -> bytes:
    description = {"task": task, "network": asdict(shape), "classes": list(classes), "steps": steps}
    # Matrices are kept in half precision, which halves the file. The statistics of batch norm need their range.
    tensors = {name: value.half() if value.ndim > 1 else value for name, value in network.state_dict().items()}
    tensors["description"] = torch.tensor(list(json.dumps(description).encode()), dtype=torch.uint8)
    return safetensors.torch.save({name: value.cpu().contiguous() for name, value in tensors.items()})


def check_task(task: str, tensors: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """The description among a file's tensors, which must be that of a network for `task`."""
    try:
        description: dict[str, Any] = json.loads(np.asarray(tensors["description"]).tobytes())
        found = description.get("task", "the codec")
    except (KeyError, ValueError, AttributeError):
        raise ModelError(f"{path} is not a {task} network from `pcgc train`") from None
    if found != task:
        raise ModelError(f"{path} holds weights for {found}, not for {task}")
    return description


class TrainedNetwork:
    """The shipped network for a task, another shipped one by its name, or a file that `pcgc train` wrote."""

    def __init__(self, task: str, path: Path | None = None, device: str = "cpu") -> None:
        path = path or shipped_path(TASK_NETWORKS[task])
        try:
            path = model_path(path)
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from None
        self.task, self.path, self.hash = task, path, model_hash(content).hex()
        try:
            tensors = safetensors.torch.load(content)
            description = check_task(task, tensors, path)
            del tensors["description"]
            self.shape = TypeAdapter(SHAPES[task]).validate_python(description["network"])
            self.classes = TypeAdapter(tuple[str, ...]).validate_python(description["classes"])
            self.steps = int(description["steps"])
            with torch.device("meta"):  # nothing is allocated that the file does not hold
                self.network = build_network(self.shape, self.classes)
            widened = {name: value.float() if value.is_floating_point() else value for name, value in tensors.items()}
            missing, unknown = self.network.load_state_dict(widened, strict=False, assign=True)
            if missing:
                raise KeyError(missing)
            if unknown:
                raise ModelError(f"{path}: {unknown_tensors(sorted(unknown))}")
        except ModelError:
            raise
        except Exception:  # torch has no error type of its own
            raise ModelError(f"{path} is not a {task} network from `pcgc train`") from None
        if not all(value.isfinite().all() for value in widened.values()):
            raise ModelError(f"{path}: its weights are not all finite")
        self.network.to(device).eval()

    @torch.inference_mode()
    def classify(self, points: Floats) -> Floats:
        """The probability of each of `classes`, for a cloud of any size, units and order."""
        batch = torch.from_numpy(resample(points)[None]).to(next(self.network.parameters()))
        return self.network(batch)[0][0].softmax(dim=0).numpy(force=True)

    def detect(self, points: Floats, calibration: Calibration) -> tuple[Detections, Detections]:
        """The cars in the camera's view: by both stages, and by the proposals alone."""
        assert isinstance(self.network, VoxelRcnn)
        return self.network.detect(np.unique(points[calibration.in_view(points)], axis=0))
