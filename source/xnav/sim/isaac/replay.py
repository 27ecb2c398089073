"""Gives Newton on a CPU what a CUDA graph gives it on a GPU."""

import warp as wp
from isaaclab_newton.physics.mjwarp_manager import NewtonMJWarpManager


class NewtonReplayManager(NewtonMJWarpManager):
    """Records a step's kernel launches once, and has Warp replay them without Python. Changes nothing on CUDA.

    Isaac Lab picks a back end by the start of this class's name.
    """

    _recording: wp.Graph | None = None

    @classmethod
    def _simulate_physics_only(cls) -> None:
        if cls._recording is not None:
            wp.capture_launch(cls._recording)
            return
        # The first step runs directly, so that its one-off allocations stay out of the recording.
        super()._simulate_physics_only()
        if wp.get_device().is_cpu:
            with wp.ScopedCapture() as capture:
                super()._simulate_physics_only()
            cls._recording = capture.graph

    @classmethod
    def _invalidate_graph(cls) -> None:
        super()._invalidate_graph()
        cls._recording = None

    @classmethod
    def _solver_specific_clear(cls) -> None:
        cls._recording = None
