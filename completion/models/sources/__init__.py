"""Where models come from: the catalogue, the hub, and the stores of other programs."""
