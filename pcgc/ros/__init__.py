"""ROS's point clouds, and the recordings that hold them. The names in `__all__` are for a node or a loader."""

from pcgc.ros.objects import compress, decompress, register

__all__ = ["compress", "decompress", "register"]
