"""Finds how a sensor's driver computed its float axes, for the methods CONES and SPHERICAL."""
