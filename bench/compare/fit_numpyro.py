"""NumPyro's fit, in a process of its own, for bench/compare.R.

Usage: python3 bench/compare/fit_numpyro.py gpu|cpu FOLDER
Reads the doubles in FOLDER's x.bin (by rows) and y.bin. Writes draws.bin, with
iterations varying fastest and variables slowest, and fit.dcf.
"""

import sys
import time
from pathlib import Path

import jax
import numpy as np
import numpyro
from numpy.typing import NDArray
from numpyro.distributions import Bernoulli, Normal
from numpyro.infer import MCMC, NUTS

CHAINS = 4
Doubles = NDArray[np.float64]


def model(x: jax.Array, y: jax.Array) -> None:
    alpha = numpyro.sample("alpha", Normal(0, 1))
    beta = numpyro.sample("beta", Normal(0, 1).expand([x.shape[1]]).to_event(1))
    numpyro.sample("y", Bernoulli(logits=alpha + x @ beta), obs=y)


def sample(x: Doubles, y: Doubles, on_gpu: bool) -> Doubles:
    """Return chains by iterations by variables, once they are on the host."""
    mcmc = MCMC(
        NUTS(model),
        num_warmup=1000,
        num_samples=1000,
        num_chains=CHAINS,
        chain_method="vectorized" if on_gpu else "parallel",
        progress_bar=False,
    )
    mcmc.run(jax.random.PRNGKey(1), jax.device_put(x), jax.device_put(y))
    draws = mcmc.get_samples(group_by_chain=True)
    return np.dstack([np.asarray(draws["alpha"]), np.asarray(draws["beta"])])


def peak_memory() -> int:
    """Return this process's largest resident size in bytes, or 0 if unknown."""
    for line in Path("/proc/self/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return 1024 * int(line.split()[1])
    return 0


def main(device: str, folder: Path) -> None:
    numpyro.enable_x64()
    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
        numpyro.set_host_device_count(CHAINS)
    y = np.fromfile(folder / "y.bin")
    x = np.fromfile(folder / "x.bin").reshape(len(y), -1)

    # Like bayesgpu's first call, this starts the device and compiles.
    started = time.perf_counter()
    draws = sample(x, y, on_gpu=device == "gpu")
    seconds = time.perf_counter() - started

    used = jax.devices()[0]
    if used.platform != device or draws.dtype != np.float64:
        sys.exit(f"NumPyro ran on the {used.platform}, in {draws.dtype}")
    draws.transpose(2, 0, 1).tofile(folder / "draws.bin")
    fields = {
        "seconds": seconds,
        "memory": peak_memory(),
        "version": f"NumPyro {numpyro.__version__}, JAX {jax.__version__}",
        "device_type": used.platform,
        "device": used.device_kind,
    }
    lines = (f"{name}: {value}\n" for name, value in fields.items())
    (folder / "fit.dcf").write_text("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
