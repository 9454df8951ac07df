"""An Equinox module holds its annealing stage as a Python int, so each stage compiles. The fix holds an array."""

import sys
import time

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax


class Scene(eqx.Module):
    centres: jax.Array
    fluxes: jax.Array
    stage: int | jax.Array

    def __call__(self, pixels):
        width = 0.02 + 0.1 / (1.0 + self.stage)
        distance = jnp.square(pixels[:, None] - self.centres).sum(-1)
        return (self.fluxes * jnp.exp(-distance / width**2)).sum(-1)


def misfit(scene, pixels, image):
    return jnp.square(scene(pixels) - image).mean()


@eqx.filter_jit
def update(scene, state, pixels, image):
    changes, state = optimizer.update(eqx.filter_grad(misfit)(scene, pixels, image), state)
    return eqx.apply_updates(scene, changes), state


def uniform(*shape):
    return jax.device_put(random.random(shape, dtype=np.float32))


random = np.random.default_rng(0)
pixels, image = uniform(1 << 18, 2), uniform(1 << 18)
scene = Scene(uniform(256, 2), uniform(256), 0)
optimizer = optax.adam(1e-3)
state = optimizer.init(eqx.filter(scene, eqx.is_inexact_array))
for stage in range(6):
    if stage == 1:
        start = time.perf_counter()
    scene = Scene(scene.centres, scene.fluxes, stage if sys.argv[1] == "slow" else jax.device_put(np.int32(stage)))
    for _ in range(10):
        scene, state = update(scene, state, pixels, image)  # BLAME
    scene.fluxes.block_until_ready()
print(f"seconds={time.perf_counter() - start:.6f}")
