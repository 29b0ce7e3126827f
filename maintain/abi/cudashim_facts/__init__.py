"""Writes the ABI facts in tools/abi/facts from NVIDIA's headers. See docs/abi-facts.md."""
