"""Compiles a URDF's robot for plain MuJoCo, with its own links, inertias and limits."""

import math

import mujoco
import numpy as np

from xnav.robots.urdf import Description
from xnav.robots.urdf.shapes import Collider, Mass
from xnav.sim.mujoco_scene import add_ground, add_servo, new_spec
from xnav.worlds.ground import Ground

OBSTACLE_SLOTS = 24
"""Movable shapes that take the form of whichever obstacles are nearest, so that no world needs a model of its own."""
GEOMS = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "hull": mujoco.mjtGeom.mjGEOM_MESH,
}


def compile_robot(description: Description, ground: Ground | None, physics_dt: float) -> mujoco.MjModel:
    """Body 1 is the trunk, whose frame is the root frame. Joints and actuators follow `description.servos`."""
    spec = new_spec(physics_dt)
    spec.memory = 1 << 23
    spec.compiler.balanceinertia = True
    # The midphase's boxes would not follow the slots' changing sizes.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE | mujoco.mjtDisableBit.mjDSBL_ISLAND
    spec.option.tolerance = 1e-5
    add_ground(spec, ground)

    trunk = description.trunk
    bodies, origins = {trunk.name: spec.worldbody.add_body()}, {trunk.name: np.zeros(3)}
    bodies[trunk.name].add_freejoint()
    for servo in description.servos:
        piece = description.tree[servo.piece]
        hinge, parent = piece.joint, str(piece.parent)
        origins[piece.name] = hinge.point
        bodies[piece.name] = bodies[parent].add_body(pos=hinge.point - origins[parent])
        joint = bodies[piece.name].add_joint(name=hinge.name, axis=hinge.axis, armature=servo.armature)
        if servo.kp:
            joint.range = (hinge.lower, hinge.upper) if math.isfinite(hinge.upper - hinge.lower) else (0, 0)
            joint.damping[0], joint.frictionloss = hinge.damping, hinge.friction
        add_servo(spec, hinge.name, servo.kp, servo.kd, servo.effort)
    for name, body in bodies.items():
        _set_mass(body, description.tree[name].mass, origins[name])
        for collider in description.tree[name].colliders:
            _add_collider(spec, body, collider, origins[name])
    for _ in range(OBSTACLE_SLOTS):
        spec.worldbody.add_body(mocap=True).add_geom(type=GEOMS["box"], size=(1, 1, 1), contype=0)
    return spec.compile()


def _quat(rotation: np.ndarray) -> np.ndarray:
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, np.ascontiguousarray(rotation).ravel())
    return quat


def _set_mass(body: mujoco.MjsBody, mass: Mass, origin: np.ndarray) -> None:
    moments, axes = np.linalg.eigh(mass.inertia)
    body.mass, body.ipos, body.explicitinertial = mass.kg, mass.centre - origin, True
    body.inertia, body.iquat = moments, _quat(axes * np.sign(np.linalg.det(axes)))


def _add_collider(spec: mujoco.MjSpec, body: mujoco.MjsBody, collider: Collider, origin: np.ndarray) -> None:
    """The robot's shapes meet the ground and obstacles, and not each other."""
    geom = body.add_geom(type=GEOMS[collider.kind], pos=collider.centre - origin, quat=_quat(collider.pose[:3, :3]))
    geom.conaffinity, geom.friction = 0, (1, 0, 0)
    if collider.kind == "hull":
        geom.meshname = f"hull{len(spec.meshes)}"
        spec.add_mesh(name=geom.meshname, uservert=collider.vertices.ravel())
    elif collider.kind == "box":
        geom.size = np.array(collider.size) / 2
    else:
        geom.size = (collider.size[0], (*collider.size, 0)[1] / 2, 0)
    if collider.caster:
        geom.condim, geom.priority = 1, 1
