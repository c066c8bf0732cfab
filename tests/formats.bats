#!/usr/bin/env bats
# Every file format but .npy, against the programs that own them.

load helpers

@test "formats: PNG is read as Pillow reads it" {
    check image.png_reading
}

@test "formats: PNG may be interlaced, and its gamma is ignored" {
    check image.png_interlaced
}

@test "formats: PNG is written for Pillow, or refused with the cure" {
    check image.png_writing
}

@test "formats: JPEG is read as Pillow reads it, CMYK and YCCK as RGB" {
    check image.jpeg_reading
}

@test "formats: JPEG is turned upright in all eight orientations" {
    check image.jpeg_orientation
}

@test "formats: JPEG is written as Pillow writes it" {
    check image.jpeg_writing
}

@test "formats: damaged pictures are errors" {
    check image.damaged_pictures
}

@test "formats: pictures joined end to end are not taken for one" {
    check image.joined_pictures
}

# bats test_tags=no_tools
@test "formats: pictures convert to 1, 3 or 4 channels, or to indices" {
    check image.image_interface
}

@test "formats: TIFF types, tiles, planes and stacks agree with tifffile" {
    check tiff.tiff_reading
}

@test "formats: TIFF of 4 and 12 bits" {
    check tiff.tiff_odd_depths
}

@test "formats: TIFF bilevel, palette and YCbCr agree with Pillow" {
    check tiff.tiff_from_pillow
}

@test "formats: TIFF pages must be whole and alike" {
    check tiff.tiff_pages
}

@test "formats: TIFF thumbnails and descriptions do not mislead" {
    check tiff.tiff_misleading
}

@test "formats: TIFF in LogLuv gives floats" {
    check tiff.tiff_log_luv
}

@test "formats: TIFF with tiles left out is refused" {
    check tiff.tiff_sparse
}

@test "formats: TIFF whose JPEG does not fill its strip is refused" {
    check tiff.tiff_short_jpeg
}

@test "formats: TIFF with damaged fax coding is refused" {
    check tiff.tiff_damaged_fax
}

@test "formats: TIFF keeps any type and shape" {
    check tiff.tiff_writing
}

@test "formats: .npz is read as NumPy reads it" {
    check binary.npz_reading
}

@test "formats: .npz with data descriptors, extra fields and names of any encoding" {
    check binary.npz_from_other_writers
}

@test "formats: .npz is written as zip64 only where it must be" {
    check binary.npz_many_members
}

@test "formats: .npz with pickles or damage is refused" {
    check binary.npz_damage
}

@test "formats: .npz is written aligned, for NumPy" {
    check binary.npz_writing
}

@test "formats: .safetensors is read and its offsets checked" {
    check binary.safetensors_reading
}

@test "formats: .safetensors is written aligned, or refused by name" {
    check binary.safetensors_writing
}

@test "formats: IDX both ways" {
    check binary.idx
}

@test "formats: JSON is strict and reads back to the same values" {
    check text.json_writing
}

@test "formats: JSON lines, lists of records and Python's words" {
    check text.json_reading
}

@test "formats: JSON that is no record is refused by line" {
    check text.json_refusals
}

@test "formats: JSON goes on after a bad value, and neither loses nor invents records" {
    check text.json_recovery
}

@test "formats: a file, a pipe and gzip carry the same bytes, told by content" {
    py 'tu.save("x.npys", {"x": np.arange(12, dtype="u1").reshape(4, 3), "rate": 8000})'
    for format in png jpg tif webp bmp wav idx csv tsv json npz safetensors; do
        tbatch x.npys -o "x.$format"
        tbatch x.npys --format "$format" | cmp - "x.$format"
        tbatch x.npys -o "x.$format.gz"
        gunzip <"x.$format.gz" | cmp - "x.$format"
        mv "x.$format.gz" unnamed
        tbatch "x.$format" -o named.npys
        tbatch unnamed | cmp - named.npys
    done
}

@test "formats: other bytes are refused" {
    printf 'GIF89a\1\0\1\0' >x.gif
    fails 1 'x.gif: GIF pictures are not supported' tbatch x.gif
}
