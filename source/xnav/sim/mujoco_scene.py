"""The parts of a MuJoCo model that every robot shares: solver settings, ground and servos."""

import mujoco
import numpy as np

from xnav.worlds.ground import CELL_M, Ground


def new_spec(physics_dt: float, spec: mujoco.MjSpec | None = None) -> mujoco.MjSpec:
    """`spec`, or an empty one, with the project's solver settings."""
    spec = spec or mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = physics_dt
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # A state that blows up must show as NaN, not restart unnoticed.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    return spec


def add_ground(spec: mujoco.MjSpec, ground: Ground | None) -> None:
    """A contact takes the larger friction of its two shapes, so the ground has none and the robot's shapes decide."""
    geom = spec.worldbody.add_geom(name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), friction=(0, 0, 0))
    if ground is None:
        return
    heights = ground.heights
    half = (np.array(heights.shape) - 1) * CELL_M / 2
    spec.add_hfield(
        name="ground",
        size=(*half, np.ptp(heights), 1.0),
        nrow=heights.shape[1],
        ncol=heights.shape[0],
        userdata=heights.T.ravel(),
    )
    geom.type, geom.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, "ground"
    geom.pos = (*(ground.corner + half), heights.min())


def add_servo(spec: mujoco.MjSpec, joint: str, kp: float, kd: float, effort: float) -> None:
    """A position servo, or a speed servo where `kp` is zero."""
    actuator = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    actuator.gainprm[0] = kp or kd
    actuator.biasprm[1:3] = -kp, -kd
    actuator.forcerange = -effort, effort
