"""ROS's point clouds, and the recordings that hold them."""
