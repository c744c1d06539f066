"""Pretrained networks: fetching them, choosing a device, and their compiled form for the CPU.

Only `vit`, `export` and `torch_service` import torch, and only the torch worker imports them.
"""
