#include "core/space.h"
#include "dataset/write/writer.h"
#include "run/pipeline.h"
#include "tool/registry.h"

typedef struct {
    tu_write_options write;
    int image_format;
    tu_writer *writer;
} twrite;

#define AT(member) offsetof(twrite, member)

static const tu_option arguments[] = {
    {"KIND", TU_OPTION_CHOICE, AT(write.kind), TU_WRITER_KINDS, "The kind of dataset."},
    {"PATH", TU_OPTION_TEXT, AT(write.path), "PATH",
     "Its folder; for tfrecord and tar it may also be a file, and for coco-results it is one."},
    {0},
};

static const tu_option options[] = {
    {"split", TU_OPTION_TEXT, AT(write.split), "NAME",
     "Write all records as the part of this name, such as train or val, beside the others."},
    {"add", TU_OPTION_FLAG, AT(write.adds), NULL,
     "Keep the old samples of the parts that are written."},
    {"replace", TU_OPTION_FLAG, AT(write.replaces), NULL,
     "Remove every old sample that is not written again, in any part."},
    {"task", TU_OPTION_CHOICE, AT(write.task), TU_YOLO_TASKS,
     "What YOLO's lines hold. Default: the task of a YOLO source, else pose if there are "
     "keypoints, else detect."},
    {"scores", TU_OPTION_FLAG, AT(write.scores), NULL,
     "End each of YOLO's lines with its score. Ultralytics cannot train on those."},
    {"truth", TU_OPTION_TEXT, AT(write.truth), "FILE",
     "For coco-results: take the ids from this annotation file, by key and by class name."},
    {"image-format", TU_OPTION_CHOICE, AT(image_format), "jpg|png",
     "The format of every image. Default: an unchanged one keeps its pixels, and most others "
     "become "
     "jpg."},
    {"quality", TU_OPTION_POSITIVE, AT(write.quality), "Q",
     "Encode every image as JPEG of this quality, from 1 to 100. Default: 95."},
    {"no-images", TU_OPTION_FLAG, AT(write.no_images), NULL,
     "Write the annotations alone, for pictures that are elsewhere."},
    {"per-file", TU_OPTION_POSITIVE, AT(write.per_file), "N",
     "For tfrecord and tar: start a new file after every N records."},
    {0},
};

static const tu_example examples[] = {
    {"Convert Pascal VOC to COCO, copying the pictures as they are",
     "tread --no-images detection | twrite coco coco"},
    {"Make a YOLO dataset, with a third of the pictures for validation",
     "tread detection --parts train=.67,val=.33 | twrite yolo yolo"},
    {"Mirror a dataset in place; its parts stay apart",
     "tread yolo | taugment --hflip | twrite yolo yolo"},
    {"Write predictions as COCO's results",
     "tread coco | tmath 'scores = ones_like(area)' | twrite coco-results found.json"},
    {"Pack shuffled WebDataset shards of two samples each",
     "tread --no-images --shuffle coco | twrite tar shards --per-file 2"},
    {0},
};

static bool setup(tu_stage *stage)
{
    twrite *self = stage->state;
    if (self->write.quality > 100)
        return tu_fail_usage("--quality is from 1 to 100");
    if (tu_stage_has(stage, "image-format"))
        self->write.image_format = self->image_format == 0 ? TU_IMAGE_JPEG : TU_IMAGE_PNG;
    if (!tu_stage_has(stage, "task"))
        self->write.task = -1;
    self->write.no_images |= self->write.kind == tu_choice_index(TU_WRITER_KINDS, "coco-results");
    self->writer = tu_writer_open(&self->write);
    return self->writer;
}

static bool map(const tu_call *call, tu_record *record)
{
    /* To a dataset, a file that tells of its axes is one tensor like any other. */
    return (!tu_is_bare_but_for_space(record) || tu_record_drop_space(record)) &&
           tu_writer_prepare(((const twrite *)call->state)->writer, record, call->position);
}

static bool push(const tu_call *call, tu_record *record)
{
    return tu_writer_put(((twrite *)call->state)->writer, record);
}

static bool finish(const tu_call *call)
{
    return tu_writer_finish(((twrite *)call->state)->writer, tu_has_skipped(call));
}

const tu_tool tu_twrite_tool = {
    .name = "twrite",
    .summary = "write records as a dataset",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(twrite),
    .setup = setup,
    .hooks = {.map = map, .push = push, .finish = finish, .output = TU_WRITES_ITSELF},
};
