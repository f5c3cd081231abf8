"""Follows values through Go code. Only `libraries` and its idioms know what a call sends."""
