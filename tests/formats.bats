#!/usr/bin/env bats
# Every file format but .npy, against the programs that own them.

load helpers

@test "formats: PNG is read as Pillow reads it" {
    check formats_image png_reading
}

@test "formats: PNG may be interlaced, and its gamma is ignored" {
    check formats_image png_interlaced
}

@test "formats: PNG is written for Pillow, or refused with the cure" {
    check formats_image png_writing
}

@test "formats: JPEG is read as Pillow reads it, CMYK and YCCK as RGB" {
    check formats_image jpeg_reading
}

@test "formats: JPEG is turned upright in all eight orientations" {
    check formats_image jpeg_orientation
}

@test "formats: JPEG is written as Pillow writes it" {
    check formats_image jpeg_writing
}

@test "formats: damaged pictures are errors" {
    check formats_image damaged_pictures
}

@test "formats: pictures joined end to end are not taken for one" {
    check formats_image joined_pictures
}

@test "formats: pictures convert to 1, 3 or 4 channels, or to indices" {
    check formats_image image_interface
}

@test "formats: TIFF types, tiles, planes and stacks agree with tifffile" {
    check formats_tiff tiff_reading
}

@test "formats: TIFF of 4 and 12 bits" {
    check formats_tiff tiff_odd_depths
}

@test "formats: TIFF bilevel, palette and YCbCr agree with Pillow" {
    check formats_tiff tiff_from_pillow
}

@test "formats: TIFF pages must be whole and alike" {
    check formats_tiff tiff_pages
}

@test "formats: TIFF thumbnails and descriptions do not mislead" {
    check formats_tiff tiff_misleading
}

@test "formats: TIFF in LogLuv gives floats" {
    check formats_tiff tiff_log_luv
}

@test "formats: TIFF with tiles left out is refused" {
    check formats_tiff tiff_sparse
}

@test "formats: TIFF whose JPEG does not fill its strip is refused" {
    check formats_tiff tiff_short_jpeg
}

@test "formats: TIFF with damaged fax coding is refused" {
    check formats_tiff tiff_damaged_fax
}

@test "formats: TIFF keeps any type and shape" {
    check formats_tiff tiff_writing
}

@test "formats: .npz is read as NumPy reads it" {
    check formats_binary npz_reading
}

@test "formats: .npz with data descriptors, extra fields and names of any encoding" {
    check formats_binary npz_from_other_writers
}

@test "formats: .npz is written as zip64 only where it must be" {
    check formats_binary npz_many_members
}

@test "formats: .npz with pickles or damage is refused" {
    check formats_binary npz_damage
}

@test "formats: .npz is written aligned, for NumPy" {
    check formats_binary npz_writing
}

@test "formats: .safetensors is read and its offsets checked" {
    check formats_binary safetensors_reading
}

@test "formats: .safetensors is written aligned, or refused by name" {
    check formats_binary safetensors_writing
}

@test "formats: .safetensors keeps its metadata through one tool" {
    check formats_binary safetensors_metadata
}

@test "formats: WAV agrees with SciPy both ways" {
    check formats_binary wav
}

@test "formats: WAV of 24 bits, extensible, big-endian or streamed" {
    check formats_binary wav_variants
}

@test "formats: IDX both ways" {
    check formats_binary idx
}

@test "formats: CSV as people and spreadsheets save it" {
    check formats_text csv_spellings
}

@test "formats: CSV shapes, types and missing values" {
    check formats_text csv_shapes_and_types
}

@test "formats: CSV that might be misread is refused by line" {
    check formats_text csv_refusals
}

@test "formats: CSV lines that may be data are not skipped in silence" {
    check formats_text csv_skipped_lines
}

@test "formats: CSV numbers are rounded correctly" {
    check formats_text csv_rounding
}

@test "formats: CSV reads back to the same values" {
    check formats_text csv_writing
}

@test "formats: JSON is strict and reads back to the same values" {
    check formats_text json_writing
}

@test "formats: JSON lines, lists of records and Python's words" {
    check formats_text json_reading
}

@test "formats: JSON that is no record is refused by line" {
    check formats_text json_refusals
}

@test "formats: JSON goes on after a bad value, and neither loses nor invents records" {
    check formats_text json_recovery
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
