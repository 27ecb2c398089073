"""Many different bodies in plain MuJoCo, one model each. On a CPU this is the fastest back end."""

import math

import mujoco
import numpy as np
import torch
from mujoco import rollout

from xnav.robots.model import Body, Link
from xnav.sim.footholds import Footholds
from xnav.sim.mujoco_scene import add_ground, add_servo, new_spec
from xnav.sim.physics import Scene, State

_GEOMS = {"sphere": mujoco.mjtGeom.mjGEOM_SPHERE, "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER}
_CONTROLS = mujoco.mjtState.mjSTATE_CTRL | mujoco.mjtState.mjSTATE_MOCAP_POS | mujoco.mjtState.mjSTATE_MOCAP_QUAT


def compile_body(body: Body, physics_dt: float, footholds: bool) -> mujoco.MjModel:
    """On one plane, or with a movable plane under each foot."""
    spec = new_spec(physics_dt)
    spec.memory = 1 << 19
    # With four small shapes, these speed-ups cost more than they save.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE | mujoco.mjtDisableBit.mjDSBL_ISLAND
    spec.option.tolerance = 1e-5
    add_ground(spec, None)
    built: dict[str, mujoco.MjsBody] = {}
    for link in body.links:
        joint = link.joint
        parent = built[joint.parent] if joint else spec.worldbody
        built[link.name] = node = parent.add_body(
            name=link.name, mass=link.mass, ipos=link.centre, inertia=link.inertia, explicitinertial=True
        )
        _add_contacts(spec, node, link)
        if joint is None:
            node.add_freejoint()
            continue
        node.pos = joint.origin
        limits = joint.limits if math.isfinite(joint.limits[0]) else (0, 0)
        node.add_joint(name=joint.name, axis=joint.axis, range=limits, armature=joint.armature)
        add_servo(spec, joint.name, joint.kp, joint.kd, joint.effort)
    if footholds:
        ground, *feet = spec.geoms
        for i, foot in enumerate(feet):
            foot.contype = 1 << i
            plane = {"type": ground.type, "size": ground.size, "friction": ground.friction}
            spec.worldbody.add_body(mocap=True).add_geom(contype=0, conaffinity=foot.contype, **plane)
        spec.delete(ground)
    return spec.compile()


def _add_contacts(spec: mujoco.MjSpec, node: mujoco.MjsBody, link: Link) -> None:
    for shape in link.shapes:
        if shape.friction is None:
            continue
        radius, length = (*shape.size, 0)[:2]
        node.add_geom(
            type=_GEOMS[shape.kind],
            size=(radius, length / 2, 0),
            pos=shape.position,
            quat=(math.cos(shape.roll / 2), math.sin(shape.roll / 2), 0, 0),
            friction=(shape.friction[1], 0, 0),
            conaffinity=0,
        )
        if link.joint:
            node.add_site(name=link.name, pos=shape.position, size=(1.5 * radius,) * 3)
            spec.add_sensor(type=mujoco.mjtSensor.mjSENS_TOUCH, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=link.name)


class MujocoBatch:
    def __init__(self, scene: Scene, threads: int = 1, device: torch.device | str = "cpu") -> None:
        """The task's tensors are on `device`. Each of `command`, `read` and `write` makes one copy to or from it."""
        self._device = device
        self._footholds = Footholds(scene.bodies, scene.ground) if scene.ground else None
        self.rebuild(scene)
        model, count = self._models[0], len(self._models)
        self._data = [mujoco.MjData(model) for _ in range(threads)]
        self._pool = rollout.Rollout(nthread=threads if threads > 1 else 0)
        self._substeps, self._nq = scene.substeps, model.nq
        self._state = np.zeros((count, 1 + model.nq + model.nv))  # time, positions, velocities
        self._state[:, 4] = 1
        self._targets = np.zeros((count, model.nu))
        self._forces = np.zeros((count, model.nsensordata))

    def rebuild(self, scene: Scene) -> None:
        """Swaps in bodies of the same shapes, with other masses or motors. Each keeps its state."""
        self._models = [compile_body(body, scene.physics_dt, scene.ground is not None) for body in scene.bodies]

    def command(self, targets: torch.Tensor) -> None:
        self._targets[:] = targets.cpu().numpy()

    def advance(self, moving: np.ndarray | None = None) -> None:
        """One control step, for all robots or those of the mask."""
        rows = np.arange(len(self._models)) if moving is None else np.flatnonzero(moving)
        trajectory, forces = (np.empty((len(rows), self._substeps, a.shape[1])) for a in (self._state, self._forces))
        models, state = [self._models[row] for row in rows], self._state[rows]
        outputs = {"nstep": self._substeps, "state": trajectory, "sensordata": forces}
        controls = self._targets
        if self._footholds:
            controls = np.hstack([controls, self._footholds(*np.hsplit(self._state[:, 1:], [self._nq]))])
        controls = controls[rows, None].repeat(self._substeps, 1)
        self._pool.rollout(models, self._data, state, controls, control_spec=_CONTROLS, skip_checks=True, **outputs)
        self._state[rows], self._forces[rows] = trajectory[:, -1], forces[:, -1]

    def read(self) -> State:
        numbers = torch.from_numpy(np.hstack([self._state[:, 1:], self._forces], dtype=np.float32)).to(self._device)
        position, velocity, forces = numbers.tensor_split([self._nq, self._state.shape[1] - 1], 1)
        return State(
            position=position[:, :3].contiguous(),
            quat=position[:, 3:7].roll(-1, 1),
            velocity=velocity[:, :3].contiguous(),
            spin=velocity[:, 3:6].contiguous(),
            joint_position=position[:, 7:].contiguous(),
            joint_velocity=velocity[:, 6:].contiguous(),
            contact_force=forces.contiguous(),
        )

    def write(self, state: State, mask: torch.Tensor) -> None:
        positions = (state.position, state.quat.roll(1, 1), state.joint_position)
        velocities = (state.velocity, state.spin, state.joint_velocity)
        rows = torch.cat([mask[:, None], *positions, *velocities], 1).cpu().numpy()
        chosen = rows[:, 0] > 0
        self._state[chosen, 1:] = rows[chosen, 1:]
