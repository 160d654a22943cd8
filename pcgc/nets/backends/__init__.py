"""The exact arithmetic of the networks, for each kind of device."""
