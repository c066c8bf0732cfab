"""Layout, spacing, unit and affine through every tool."""
