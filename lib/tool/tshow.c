#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/log.h"
#include "format/registry.h"
#include "io/path_pattern.h"
#include "op/draw/gallery.h"
#include "op/draw/terminal.h"
#include "run/pipeline.h"
#include "tool/registry.h"

enum { MOST_SIDE = 1 << 15 };

typedef struct {
    tu_gallery_view view;
    tu_reals range;
    tu_ints size;
    int64_t most;
    bool each;
    bool terminal;
    tu_sheet_options sheet;
    tu_gallery *gallery;
} tshow;

#define AT(member) offsetof(tshow, member)

static const tu_option options[] = {
    {"as", TU_OPTION_CHOICE, AT(view), "auto|image|heat|plot|table",
     "How to show a tensor. For a matrix, plot gives a line for each column, and table plots each "
     "column against the first."},
    {"range", TU_OPTION_REALS, AT(range), "LO,HI",
     "The values for black and white, the ends of the colour bar, or a plot's bottom and top."},
    {"log", TU_OPTION_FLAG, AT(sheet.look.range.is_logarithmic), NULL,
     "Show values on a logarithmic scale."},
    {"no-labels", TU_OPTION_FLAG, AT(sheet.look.hides_labels), NULL,
     "Leave out names, scores, legends and the numbers in a heat map's cells."},
    {"size", TU_OPTION_INTS, AT(size), "H,W",
     "Make the picture as large as fits in this many pixels; in a terminal, lines and columns."},
    {"columns", TU_OPTION_POSITIVE, AT(sheet.columns), "N", "Tiles across a contact sheet."},
    {"most", TU_OPTION_POSITIVE, AT(most), "N",
     "Stop reading, with a warning, when a sheet has this many tiles and more follow.",
     .fallback = "64"},
    {"each", TU_OPTION_FLAG, AT(each), NULL,
     "Make a picture of each record, as a path with {key} or {n} does."},
    {"terminal", TU_OPTION_FLAG, AT(terminal), NULL,
     "Write for a terminal even to a pipe or a file, as for less -R."},
    {0},
};

static const tu_example examples[] = {
    {"Look at photographs in the terminal", "tshow photos/cat.png photos/rocket.jpg"},
    {"Draw a dataset with its boxes", "tread detection | tshow -o sheet.png"},
    {"Draw a kernel as a heat map", "tshow kernels/disk15.csv -o disk.png"},
    {"Plot the size of each row's spectrum",
     "tfft kernels/gaussian5.csv --length 64 | tbatch --split |\n"
     "    tshow -o spectra.png"},
    {0},
};

static bool take_range(tshow *self)
{
    tu_look *look = &self->sheet.look;
    const double *ends = self->range.items;
    if (self->range.count != 2 || !(ends[0] < ends[1]) || !isfinite(ends[1] - ends[0]))
        return tu_fail_usage("--range takes LO,HI, finite and with LO below HI");
    if (look->range.is_logarithmic && ends[0] <= 0)
        return tu_fail_usage("with --log, --range must be above 0");
    look->has_range = true;
    look->range.low = ends[0];
    look->range.high = ends[1];
    return true;
}

static bool take_size(tshow *self)
{
    self->sheet.height = self->size.items[0];
    self->sheet.width = self->size.items[self->size.count - 1];
    if (self->size.count > 2 || tu_min(self->sheet.height, self->sheet.width) < 1 ||
        tu_max(self->sheet.height, self->sheet.width) > MOST_SIDE)
        return tu_fail_usage("--size takes H,W, each from 1 to %d", MOST_SIDE);
    return true;
}

static bool setup(tu_stage *stage)
{
    tshow *self = stage->state;
    if ((self->range.count && !take_range(self)) || (self->size.count && !take_size(self)))
        return false;
    if (self->terminal)
        stage->hooks.output = TU_PRINTS_TEXT;
    self->gallery = tu_gallery_new(self->view, self->most);
    return self->gallery;
}

/* What the terminal says, else the environment, else the usual. */
static int64_t terminal_side(unsigned short reported, const char *variable, int64_t usual)
{
    const char *text = getenv(variable);
    int64_t side = reported;
    if (side == 0 && (!text || !tu_parse_int(text, &side)))
        side = usual;
    return tu_clamp(side, 2, MOST_SIDE);
}

static bool start(const tu_call *call)
{
    tshow *self = call->state;
    tu_sheet_options *sheet = &self->sheet;
    const char *path = tu_stage_sink_options(call)->path;
    self->each |= tu_stage_sink_format(call) && path && tu_is_path_pattern(path);
    sheet->is_terminal = self->terminal || tu_stage_sink_format(call) == &tu_summary_format;
    if (sheet->is_terminal && !sheet->width) {
        struct winsize window = {0};
        if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0)
            ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
        sheet->height = terminal_side(window.ws_row, "LINES", 24) - 1; /* One is the prompt's. */
        sheet->width = terminal_side(window.ws_col, "COLUMNS", 80);
    }
    if (sheet->is_terminal)
        sheet->height *= 2;
    return true;
}

static bool print(const tu_call *call, const tu_canvas *canvas)
{
    const tshow *self = call->state;
    tu_output *output = self->terminal ? tu_stage_output(call)
                                       : tu_output_open(tu_stage_sink_options(call)->path, 0);
    const tu_text *text = output ? tu_terminal_text(canvas) : NULL;
    /* As bytes, since its control characters are its colours. */
    return text && tu_text_string(text) && tu_output_write(output, text->data, text->length) &&
           tu_output_flush(output);
}

/* `source` is the one record that is shown, whose key the picture keeps; else NULL. */
static bool show(const tu_call *call, tu_gallery *gallery, const tu_record *source)
{
    const tshow *self = call->state;
    tu_canvas canvas;
    if (!tu_gallery_draw(gallery, &self->sheet, &canvas))
        return false;
    if (tu_gallery_overflows(gallery))
        tu_warn("showing only the first %" PRId64 " tiles; --most sets how many", self->most);
    if (self->sheet.is_terminal)
        return print(call, &canvas);
    tu_tensor *key = source ? tu_record_get(source, "key") : NULL;
    tu_record *picture = key ? tu_record_new() : tu_record_bare(canvas.pixels);
    if (!picture || (key && !(tu_record_set(picture, "key", key) &&
                              tu_record_set_result(picture, "image", canvas.pixels))))
        return false;
    if (source)
        picture->from = source->from;
    return tu_emit(call, picture);
}

static bool push(const tu_call *call, tu_record *record)
{
    const tshow *self = call->state;
    tu_gallery *gallery = self->each ? tu_gallery_new(self->view, self->most) : self->gallery;
    if (!gallery || !tu_gallery_add(gallery, record, &call->stage->common.fields))
        return false;
    if (self->each)
        return show(call, gallery, record);
    if (tu_gallery_overflows(gallery))
        tu_stop_input(call);
    return true;
}

static bool finish(const tu_call *call)
{
    const tshow *self = call->state;
    return self->each || show(call, self->gallery, NULL);
}

const tu_tool tu_tshow_tool = {
    .name = "tshow",
    .summary = "draw images with their boxes, heat maps and plots",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tshow),
    .setup = setup,
    .hooks = {.start = start, .push = push, .finish = finish},
};
