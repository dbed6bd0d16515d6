"""Prices a European call, and compares it with the formula. Draws black_scholes.png.

The grid's coordinate is the price of the asset, and time counts back from expiry, in years.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

from outboard.pde import Constant, Eq, Grid, Operator, TimeFunction, exp, solve

STRIKE, RATE, HIGHEST, STEPS = 100, 0.05, 400, 40_000

grid = Grid(shape=(401,), extent=(HIGHEST,), dtype=np.float64)
(x,), t = grid.dimensions, grid.time_dim
price, sigma = x * x.spacing, Constant(name="sigma")
v = TimeFunction(name="v", grid=grid, space_order=2)

growth = (sigma * price) ** 2 / 2 * v.dx2 + RATE * price * v.dxc - RATE * v
op = Operator(
    [
        Eq(v.forward, solve(v.dt - growth, v.forward), subdomain=grid.interior),
        Eq(v.forward.subs(x, 400), HIGHEST - STRIKE * exp(-RATE * (t + 1) * t.spacing)),
    ]
)


def formula(price: float, sigma: float) -> float:
    """Black and Scholes' value, a year before expiry."""
    d = (math.log(price / STRIKE) + RATE) / sigma
    asset, cash = ((1 + math.erf(z / math.sqrt(2))) / 2 for z in (d + sigma / 2, d - sigma / 2))
    return price * asset - STRIKE * math.exp(-RATE) * cash


prices = np.linspace(0, HIGHEST, 401)
payoff, shown = np.maximum(prices - STRIKE, 0), slice(50, 151)
figure, (values, errors) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
values.plot(prices[shown], payoff[shown], "k:", label="at expiry")

for volatility in (0.1, 0.25, 0.4):
    v.data[:] = payoff
    op.apply(time_M=STEPS - 1, dt=1 / STEPS, sigma=volatility)  # A new constant needs no new code.
    value = v.data[STEPS % 2, shown]
    error = value - [formula(price, volatility) for price in prices[shown]]
    print(f"At volatility {volatility}, the error is at most {abs(error).max():.4f}.")
    assert abs(error).max() < 0.01
    values.plot(prices[shown], value, label=f"volatility {volatility}")
    errors.plot(prices[shown], error)

values.set(title="A call, one year from expiry", xlabel="price of the asset", ylabel="value")
values.legend()
errors.set(title="Difference from the formula", xlabel="price of the asset")
figure.savefig("black_scholes.png")
