"""The networks, each defined once over a `Backend`, and the exact arithmetic that runs them."""
