#!/usr/bin/env bats
# ImageJ hyperstacks, OME-TIFF and large TIFF files, against tifffile.

load helpers

@test "tiff_volumes: ImageJ's axes are tifffile's" {
    check reading.imagej_axes
}

@test "tiff_volumes: ImageJ's spacing, units and frame interval" {
    check reading.imagej_spacing
}

@test "tiff_volumes: OME in every order, with samples, tiles and pyramids" {
    check reading.ome_axes
}

@test "tiff_volumes: OME's planes in any directories" {
    check reading.ome_mappings
}

@test "tiff_volumes: OME's units and their defaults" {
    check reading.ome_spacing
}

@test "tiff_volumes: tifffile's own axes; a plain file stays bare" {
    check reading.shaped_axes
}

@test "tiff_volumes: several series are never joined" {
    check reading.series
}

@test "tiff_volumes: an OME set of files is read whole, or refused" {
    check reading.ome_sets
}

@test "tiff_volumes: stale descriptions give no wrong shape" {
    check reading.stale
}

@test "tiff_volumes: false descriptions are refused quickly" {
    check reading.damaged
}

@test "tiff_volumes: a layout makes an ImageJ hyperstack" {
    check writing.imagej
}

@test "tiff_volumes: what ImageJ cannot hold keeps its axes" {
    check writing.other_kinds
}

@test "tiff_volumes: .ome.tif and --format ome.tif write OME" {
    check writing.ome
}

@test "tiff_volumes: any spacing reads back" {
    check writing.spacings
}

@test "tiff_volumes: in place, OME stays OME with its metadata" {
    check writing.ome_in_place
}

@test "tiff_volumes: in place, no series is lost" {
    check writing.series_in_place
}

@test "tiff_volumes: large files of every make are read and cropped" {
    check large.any_make
}

@test "tiff_volumes: a crop decodes only its tiles" {
    check large.only_its_tiles
}

@test "tiff_volumes: large tensors stream into TIFF" {
    check large.streamed_out
}

@test "tiff_volumes: ImageJ's stacks above 4 GiB" {
    check large.above_4_gib
}

@test "tiff_volumes: memory stays bounded" {
    skip_if_sanitized
    check large.bounded_memory
}

@test "tiff_volumes: in place, ImageJ's info, labels and colours stay" {
    check writing.notes_in_place
}

@test "tiff_volumes: a pipe drops no metadata in silence" {
    check writing.piped_over_metadata
}

@test "tiff_volumes: a small file's crop decodes only its tiles and pages" {
    check large.small_crops
}

@test "tiff_volumes: a stack's axes reach tread, and the advice fits them" {
    check writing.everyday_stack
}
