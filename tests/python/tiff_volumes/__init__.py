"""ImageJ hyperstacks, OME-TIFF and large TIFF files, against tifffile."""
