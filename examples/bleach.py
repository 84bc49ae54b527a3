"""Write the images for bleach.toml: photon counts from a spot that recovers with D = 1.5 µm²/s."""

import numpy as np

t, y, x = np.ogrid[0:3:0.1, -6:6:0.5, -6:6:0.5]
spread = 2.5**2 + 4 * 1.5 * t
light = 2000 * (1 - 0.7 * 2.5**2 / spread * np.exp(-(x**2 + y**2) / spread))
np.save("bleach.npy", np.random.default_rng(0).poisson(light))
