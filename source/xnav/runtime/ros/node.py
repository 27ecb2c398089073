"""`scan`, `odom` and `goal_pose` in, `cmd_vel` out."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.robot import Mount
from xnav.errors import XNavError
from xnav.runtime.drives import Twist
from xnav.runtime.lookout import STALE_SCAN_S
from xnav.runtime.navigator import Navigator, Status
from xnav.runtime.readings import Odometry
from xnav.runtime.ros import bus
from xnav.runtime.ros.messages import message
from xnav.runtime.ros.transforms import Transforms, matrix
from xnav.runtime.scans import LaserScan

STALE_ODOMETRY_S = 0.3
_STILL = Twist(0.0, 0.0)
_NO_SCAN = "no scan is coming in"
_LAST_ZEROS = 10
"""After these, a node with no goal leaves `cmd_vel` to others."""


@dataclass(frozen=True)
class Topics:
    scan: str = "scan"
    odom: str = "odom"
    goal: str = "goal_pose"
    cmd_vel: str = "cmd_vel"
    tf: str = "/tf"
    """Static transforms are on this name plus `_static`."""
    stamped: bool = False
    """Whether `cmd_vel` is a TwistStamped."""


class Node:
    """`links` are the poses of the URDF's links in its root frame. With `own_mount`, scans come from `robot.sensor`."""

    def __init__(
        self,
        navigator: Navigator,
        dds: bus.Bus,
        topics: Topics,
        report: Callable[[str], None],
        links: Mapping[str, np.ndarray] | None = None,
        own_mount: bool = False,
    ) -> None:
        if navigator.robot.legs:
            raise XNavError(
                "the ROS node drives wheeled bases; for a quadruped, call Navigator in its joint controller"
            )
        self._navigator, self._report, self._own_mount, self._links = navigator, report, own_mount, links or {}
        self._bus = dds  # Its domain, and every reader in it, ends when nothing refers to it.
        self._scans = dds.reader(topics.scan, "sensor_msgs/msg/LaserScan", bus.SENSOR)
        self._odometries = dds.reader(topics.odom, "nav_msgs/msg/Odometry", bus.SENSOR)
        self._goals = dds.reader(topics.goal, "geometry_msgs/msg/PoseStamped", bus.RELIABLE)
        self._tf = dds.reader(topics.tf, "tf2_msgs/msg/TFMessage", bus.SENSOR)
        self._tf_static = dds.reader(f"{topics.tf}_static", "tf2_msgs/msg/TFMessage", bus.LATCHED)
        self._kind = "geometry_msgs/msg/TwistStamped" if topics.stamped else "geometry_msgs/msg/Twist"
        self._commands = dds.writer(topics.cmd_vel, self._kind, bus.RELIABLE)
        self._frames, self._static = Transforms(), Transforms()
        self._odometry: Any = None
        self._goal: tuple[str, np.ndarray] | None = None
        self._odometry_at = self._scan_at = -math.inf
        self._zeros, self._scan_fault, self.state = 0, _NO_SCAN, ""

    def run(self, stop: threading.Event) -> None:
        """Steps every 20 ms until `stop` is set. However it ends, the last command is zero."""
        try:
            due = time.monotonic()
            while not stop.wait(max(due - time.monotonic(), 0)):
                due = max(due + CONTROL_DT_S, time.monotonic())
                self.step(time.monotonic())
        finally:
            for _ in range(3):
                self._send(_STILL, time.monotonic())
                time.sleep(CONTROL_DT_S)

    def step(self, now: float) -> None:
        """`now` is in seconds, on any steady clock."""
        try:
            twist, state = self._decide(now)
        except XNavError as error:
            twist, state = _STILL, f"stopped: {error}"
        if state != self.state:
            self.state = state
            self._report(state)
        self._zeros = _LAST_ZEROS if self._goal else self._zeros - 1
        if self._zeros >= 0:
            self._send(twist, now)

    def _decide(self, now: float) -> tuple[Twist, str]:
        self._listen(now)
        scans = bus.unread(self._scans)
        if now - self._odometry_at > STALE_ODOMETRY_S:
            raise XNavError("no odometry is coming in")
        odometry, base = self._odometry, self._odometry.child_frame_id.lstrip("/")
        # The odometry may follow a link other than the URDF's root.
        to_root, placed = self._links.get(base, np.eye(4)), matrix(**vars(odometry.pose.pose))
        root, speeds = np.linalg.solve(to_root.T, placed.T).T, odometry.twist.twist
        readings = Odometry(
            root[0, 3], root[1, 3], math.atan2(root[1, 0], root[0, 0]), speeds.linear.x, speeds.angular.z
        )
        goal = self._target(base, placed)
        try:
            command = self._navigator.step(readings, self._scan(scans[-1], base, to_root) if scans else None, goal)
        except XNavError as error:
            # The robot stays still between a bad scan and the next good one.
            if scans:
                self._scan_at, self._scan_fault = -math.inf, str(error)
            raise
        if scans:
            self._scan_at, self._scan_fault = now, _NO_SCAN
        if now - self._scan_at > STALE_SCAN_S:
            raise XNavError(self._scan_fault)
        if self._goal and command.status == Status.ARRIVED:
            self._goal = None
            return _STILL, "arrived"
        if not (self._goal and command.twist):
            return _STILL, "arrived" if self.state == "arrived" else "waiting for a goal"
        return command.twist, command.status.value

    def _listen(self, now: float) -> None:
        for reader, trees in ((self._tf_static, (self._static, self._frames)), (self._tf, (self._frames,))):
            newest = {edge.child_frame_id: edge for batch in bus.unread(reader) for edge in batch.transforms}
            for child, edge in newest.items():
                # Another node's broken transform matters only if it is needed, and then it is missed.
                with contextlib.suppress(XNavError):
                    pose = matrix(edge.transform.translation, edge.transform.rotation)
                    for tree in trees:
                        tree.put(edge.header.frame_id, child, pose)
        for odometry in bus.unread(self._odometries):
            self._odometry, self._odometry_at = odometry, now
        for goal in bus.unread(self._goals):
            self._goal = (goal.header.frame_id, np.array([*vars(goal.pose.position).values(), 1.0]))

    def _fixed(self, frame: str, base: str) -> np.ndarray | None:
        """The pose in `base` of a frame that is bolted to the robot."""
        pose, frame = self._static.pose(frame, base), frame.lstrip("/")
        if pose is None and frame in self._links and base in self._links:
            return np.linalg.solve(self._links[base], self._links[frame])
        return pose

    def _scan(self, scan: Any, base: str, to_root: np.ndarray) -> LaserScan:
        frame, mount = scan.header.frame_id, None
        if not self._own_mount:
            pose = self._frames.pose(frame, base)
            if pose is None and (pose := self._fixed(frame, base)) is None:
                raise XNavError(f"no transform from '{base}' to the scan's frame '{frame}'")
            mount = Mount.of(to_root @ pose)
        return LaserScan(
            np.array(scan.ranges), scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max, mount
        )

    def _target(self, base: str, placed: np.ndarray) -> np.ndarray | None:
        """The goal in the odometry's frame. One in a map's frame moves as localisation corrects that frame."""
        if self._goal is None:
            return None
        (frame, point), odom = self._goal, self._odometry.header.frame_id
        if frame and (fixed := self._fixed(frame, base)) is not None:
            self._goal = frame, point = odom, placed @ fixed @ point
        pose = self._frames.pose(frame or odom, odom)
        if pose is None:
            raise XNavError(f"no transform from '{odom}' to the goal's frame '{frame}'")
        return (pose @ point)[:2]

    def _send(self, twist: Twist, now: float) -> None:
        values: dict[str, Any] = {"linear": {"x": twist.forward}, "angular": {"z": twist.turn}}
        if self._kind.endswith("Stamped"):
            values = {"twist": values}
            if self._odometry:
                # The robot's own clock, which under simulation is not this computer's.
                then, since = self._odometry.header.stamp, max(now - self._odometry_at, 0)
                sec, nanosec = divmod(then.sec * 10**9 + then.nanosec + round(since * 1e9), 10**9)
                values["header"] = {
                    "stamp": {"sec": sec, "nanosec": nanosec},
                    "frame_id": self._odometry.child_frame_id,
                }
        self._commands.write(message(self._kind, **values))
