#include "call/pipeline_text.h"
#include "tool/device_option.h"
#include "tool/registry.h"

typedef struct {
    const char *pipeline;
    int device;
} tpipe;

static const tu_option arguments[] = {
    {"PIPELINE", TU_OPTION_TEXT, offsetof(tpipe, pipeline), "PIPELINE",
     "Calls of tools with | between them, quoted as for the shell."},
    {0},
};

static const tu_option options[] = {
    TU_OUTER_DEVICE_OPTION(offsetof(tpipe, device)),
    {0},
};

static const tu_example examples[] = {
    {"Blur a photograph in one process",
     "tpipe 'tconv -w kernels/gaussian5.csv --pad same --border edge |\n"
     "    tcast u8 --round nearest' photos/cat.png -o blurred.png"},
    {"Give the stages a parameter, and spread them over lines",
     "tpipe -p k=kernels/laplacian.csv '\n    tcast f32 --rescale |  # to 0...1\n"
     "    tconv -w @k' photos/camera.png -o edges.npy"},
    {0},
};

static bool setup(tu_stage *stage)
{
    const tpipe *self = stage->state;
    stage->lends_fields = true;
    stage->is_group = true;
    return tu_parse_pipeline(self->pipeline, tu_tool_named, stage);
}

const tu_tool tu_tpipe_tool = {
    .name = "tpipe",
    .summary = "run a pipeline of tools in one process",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tpipe),
    .setup = setup,
};
