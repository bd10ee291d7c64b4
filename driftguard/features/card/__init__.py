"""The measures again, in torch, for a CUDA card. A test holds them to those of `blocks/`."""
