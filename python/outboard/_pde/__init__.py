"""The Python half of `outboard.pde`: it checks and converts arguments, and forwards them."""
