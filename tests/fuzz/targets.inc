/* The fuzz targets, shared by libfuzzer.c and by unit/replay.c. */
#include "target.inc"

#include "formats.inc"

#include "datasets.inc"

#include "language.inc"

#include "format/registry.h"
#include "onnx.inc"
#include "operator.inc"
#include "options.inc"
#include "tiles.inc"
#include "zarr.inc"

static const fuzz_target targets[] = {
    {"npy", parse_format, &tu_stream_format},
    {"npz", parse_format, &tu_npz_format},
    {"safetensors", parse_format, &tu_safetensors_format},
    {"onnx", parse_onnx, .may_fill_memory = true},
    {"csv", parse_format, &tu_csv_format},
    {"csv-options", parse_csv_with_options},
    {"named-columns", parse_csv_with_options},
    {"raw", parse_raw},
    {"member", parse_member, .may_fill_memory = true},
    {"json", parse_format, &tu_json_format},
    {"encoding", parse_encoded},
    {"idx", parse_format, &tu_idx_format},
    {"nifti", parse_format, &tu_nifti_format},
    {"hdf5-parts", parse_hdf5_parts},
    {"wav", parse_format, &tu_wav_format},
    {"flac", parse_format, &tu_flac_format, .may_fill_memory = true},
    {"ogg", parse_format, &tu_ogg_format},
    {"tiff", parse_format, &tu_tiff_format, .may_fill_memory = true},
    {"frames", parse_frames, .may_fill_memory = true},
    {"zarr2", parse_store, .files = "store/.zarray,store/.zattrs,store/0.0",
     .may_fill_memory = true},
    {"zarr3", parse_store, .files = "store/zarr.json,store/c/0/0", .may_fill_memory = true},
    {"zarr-group", parse_store, .files = "store/zarr.json,store/0/zarr.json,store/0/c/0/0",
     .may_fill_memory = true},
    {"zarr-shard", parse_shard},
    {"exif", parse_exif},
    {"colour-map", parse_colour_map},
    {"rle", parse_rle},
    {"polygon", parse_polygon},
    {"tfrecord", parse_packed, .kind = "tfrecord", .files = "set.tfrecord"},
    {"example", parse_example, .kind = "tfrecord", .files = "set.tfrecord"},
    {"label-map", parse_classes, .files = "set.pbtxt"},
    {"tar", parse_packed, .kind = "tar", .files = "set.tar"},
    {"coco", parse_annotations, .kind = "coco", .files = "annotations.json"},
    {"yolo", parse_annotations, .kind = "yolo",
     .files = ".,labels/a.txt,data.yaml,classes.txt,list.txt"},
    {"voc", parse_annotations, .kind = "voc", .files = ".,Annotations/a.xml,classes.txt"},
    {"box-table", parse_annotations, .kind = "csv", .files = "annotations.csv"},
    {"json-lines", parse_annotations, .kind = "jsonl", .files = "metadata.jsonl"},
    {"metadata-table", parse_annotations, .kind = "jsonl", .files = ".,metadata.csv,_classes.csv"},
    {"label-studio", parse_annotations, .kind = "labelstudio", .files = "tasks.json"},
    {"cvat", parse_annotations, .kind = "cvat", .files = "annotations.xml"},
    {"json-list", parse_long_list},
    {"scoring", parse_scoring},
    {"expression", parse_expression, .may_fill_memory = true},
    {"call", parse_call, .may_fill_memory = true},
    {"pipeline", parse_pipeline, .may_fill_memory = true},
    {"options", parse_options, .may_fill_memory = true},
    {"operator", parse_operator, .may_fill_memory = true},
    {"operand", parse_operand},
    {"tiles", parse_tiles, .may_fill_memory = true},
};

static const fuzz_target *target_named(const char *name)
{
    for (size_t i = 0; name && i < TU_COUNT(targets); i++) {
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    }
    return NULL;
}

/* Errors of other kinds may quote these very words from the input. */
static bool failed_with(const char *words)
{
    return tu_last_error()->kind == TU_ERROR_FATAL && strstr(tu_last_error()->message, words);
}

/* Whether the input was accepted. It aborts if a refusal gives no reason, or if the input got the
 * parser to ask for more memory than the caller allows. */
static bool run_target(const fuzz_target *target, tu_bytes bytes)
{
    TU_SCOPE;
    tu_error *error = tu_last_error();
    *error = (tu_error){0};
    const tu_tensor *input = tu_tensor_from(TU_U8, TU_SHAPE((int64_t)bytes.size), bytes.data);
    const bool ok = input && target->parse(target, input);
    require(ok || (error->kind != TU_ERROR_NONE && error->message[0]), "a refusal has a reason");
    require(!failed_with("internal error"), "no input is blamed on the program");
    require(target->may_fill_memory || !failed_with("out of memory"),
            "a small input needs little memory");
    return ok;
}
