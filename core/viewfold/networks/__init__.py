"""Pretrained networks: fetching them, choosing a device, and their compiled form for the CPU.

The modules that import torch are imported only by the torch worker, through `torch_service`.
"""
