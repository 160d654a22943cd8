"""The downstream networks, their data sets and their scores. The networks need the `tasks` extra."""
