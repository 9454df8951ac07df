"""Healthy: JAX compiles an N-body integrator once and reads one number after each long stretch of steps."""

import time

import jax
import jax.numpy as jnp
import numpy as np

STARS, DT = 16384, 1e-3


def leapfrog(_, state):
    position, velocity = state
    dx, dy, dz = (axis[None, :] - axis[:, None] for axis in position)
    pull = jax.lax.rsqrt(dx * dx + dy * dy + dz * dz + 0.01) ** 3
    velocity = velocity + DT * jnp.stack([(offset * pull).mean(1) for offset in (dx, dy, dz)])
    return position + DT * velocity, velocity


@jax.jit
def advance(state):
    state = jax.lax.fori_loop(0, 100, leapfrog, state)
    return state, jnp.square(state[1]).mean()


random = np.random.default_rng(0)
state = jax.device_put((random.standard_normal((3, STARS), dtype=np.float32), np.zeros((3, STARS), np.float32)))
start = time.perf_counter()
for stretch in range(10):
    state, heat = advance(state)
    print(f"stretch {stretch}: mean square speed {float(heat):.5f}")
print(f"seconds={time.perf_counter() - start:.6f}")
