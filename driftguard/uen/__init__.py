"""The network that scores how well an erased patch follows from its surroundings."""
