#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/log.h"
#include "dataset/classes.h"
#include "format/image/frames.h"
#include "format/registry.h"
#include "io/path_pattern.h"
#include "op/draw/gallery.h"
#include "op/draw/histogram.h"
#include "op/draw/terminal.h"
#include "op/tile/place.h"
#include "run/pipeline.h"
#include "tool/registry.h"

/* The field of a record that holds its picture already. */
#define DRAWN "(drawn)"

enum { MOST_SIDE = 1 << 15 };

typedef struct {
    tu_gallery_options content;
    tu_reals range;
    tu_reals x_range;
    tu_words names;
    const char *classes;
    tu_ints size;
    bool each;
    bool terminal;
    tu_sheet_options sheet;
    tu_gallery *gallery;
} tshow;

#define AT(member) offsetof(tshow, member)

static const tu_option options[] = {
    {"as", TU_OPTION_CHOICE, AT(content.view),
     "auto|image|channels|labels|heat|plot|table|hist|scatter|bar",
     "How to show a tensor. For a matrix, plot gives a line for each column, and table plots each "
     "column against the first."},
    {"bins", TU_OPTION_POSITIVE, AT(content.bins), "N", "The number of a histogram's bins."},
    {"range", TU_OPTION_REALS, AT(range), "LO,HI",
     "The values for black and white, the ends of the colour bar, a chart's bottom and top, or "
     "what a histogram's bins cover."},
    {"clip", TU_OPTION_REAL, AT(sheet.look.clip), "PERCENT",
     "Without --range, let this share of the values lie beyond each end of the colours.",
     .fallback = "0.2"},
    {"own-scales", TU_OPTION_FLAG, AT(sheet.look.has_own_scales), NULL,
     "Choose each tile's colours by its values alone."},
    {"x-range", TU_OPTION_REALS, AT(x_range), "LO,HI",
     "The left and right ends of a plot or of points."},
    {"log", TU_OPTION_FLAG, AT(sheet.look.range.is_logarithmic), NULL,
     "Show values, or a histogram's counts, on a logarithmic scale."},
    {"log-x", TU_OPTION_FLAG, AT(sheet.look.x_range.is_logarithmic), NULL,
     "Likewise for the horizontal axis of a plot, of points or of a histogram."},
    {"title", TU_OPTION_TEXT, AT(sheet.title), "TEXT", "A title for the whole picture."},
    {"x-label", TU_OPTION_TEXT, AT(sheet.x_name), "TEXT", "The name of the horizontal axis."},
    {"y-label", TU_OPTION_TEXT, AT(sheet.y_name), "TEXT", "The name of the vertical axis."},
    {"names", TU_OPTION_NAMES, AT(names), "NAME,...",
     "The names of the classes, bars, lines, columns or channels."},
    {"classes", TU_OPTION_TEXT, AT(classes), "FILE",
     "Take those names from a file, as tread does."},
    {"no-labels", TU_OPTION_FLAG, AT(sheet.look.hides_labels), NULL,
     "Leave out names, scores, legends, scale bars and the numbers in a heat map's cells."},
    {"size", TU_OPTION_INTS, AT(size), "H,W",
     "Make the picture as large as fits in this many pixels; in a terminal, lines and columns."},
    {"columns", TU_OPTION_POSITIVE, AT(sheet.columns), "N", "Tiles across a contact sheet."},
    {"most", TU_OPTION_POSITIVE, AT(content.most), "N",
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
    {"Count a dataset's objects by class",
     "tread detection | tshow --as hist -f labels -o classes.png"},
    {"Draw a histogram of a picture's values",
     "tshow --as hist photos/camera.png --x-label grey -o greys.png"},
    {"Plot each box's height against its width, coloured by class",
     "tread detection --no-images |\n"
     "    tmath 'width = boxes[:, 2] - boxes[:, 0]\n"
     "           height = boxes[:, 3] - boxes[:, 1]' |\n"
     "    tshow --as scatter -f width,height -o sizes.png"},
    {"Draw a confusion matrix, and each class's figures as bars",
     "tmetric confusion --target 2,1,0 kernels/sobel-x.csv -o m.npz\n"
     "tshow m.npz --names cat,dog,hen -o confusion.png\n"
     "tshow m.npz --names cat,dog,hen --as bar -f precision,recall \\\n"
     "    -o figures.png"},
    {0},
};

static bool take_range(const tu_reals *given, const char *option, tu_scale *range, bool *is_set)
{
    const double *ends = given->items;
    if (given->count == 0)
        return true;
    if (given->count != 2 || !(ends[0] < ends[1]) || !isfinite(ends[1] - ends[0]))
        return tu_fail_usage("%s takes LO,HI, finite and with LO below HI", option);
    if (range->is_logarithmic && ends[0] <= 0)
        return tu_fail_usage("on a logarithmic scale, %s must be above 0", option);
    *is_set = true;
    range->low = ends[0];
    range->high = ends[1];
    return true;
}

/* A histogram's values run across it. */
static bool take_ranges(tshow *self)
{
    tu_look *look = &self->sheet.look;
    const bool is_histogram = self->content.view == TU_VIEW_HIST;
    if (self->content.bins > (is_histogram ? TU_MOST_BINS : 0))
        return tu_fail_usage("--bins goes with --as hist, and is at most %d", TU_MOST_BINS);
    if (!(look->clip >= 0 && look->clip < 50))
        return tu_fail_usage("--clip takes a percentage from 0 to below 50");
    if (is_histogram && self->range.count && self->x_range.count)
        return tu_fail_usage("for a histogram, --range and --x-range are the same; give one");
    if (self->content.view == TU_VIEW_BAR && (self->x_range.count || look->x_range.is_logarithmic))
        return tu_fail_usage("bars take --range and --log, whichever way they run");
    return take_range(&self->x_range, "--x-range", &look->x_range, &look->has_x_range) &&
           take_range(&self->range, "--range", is_histogram ? &look->x_range : &look->range,
                      is_histogram ? &look->has_x_range : &look->has_range);
}

static bool take_names(tshow *self)
{
    if (self->classes && self->names.count)
        return tu_fail_usage("give either --names or --classes");
    if (self->names.count) {
        self->content.names = tu_tensor_strings(self->names.items, (int64_t)self->names.count);
    } else if (self->classes) {
        const tu_classes *classes = tu_classes_load(self->classes);
        const tu_record *listed = classes ? tu_classes_record(classes) : NULL;
        self->content.names = listed ? tu_record_need(listed, "classes") : NULL;
    }
    return self->content.names || !(self->classes || self->names.count);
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
    if (!take_ranges(self) || !take_names(self) || (self->size.count && !take_size(self)))
        return false;
    if (self->terminal)
        stage->hooks.output = TU_PRINTS_TEXT;
    stage->has_many_steps = true;
    self->gallery = tu_gallery_new(&self->content);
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
    self->each |= tu_stage_sink_format(call) && tu_sink_has_pattern(tu_stage_sink_options(call));
    sheet->is_frame = self->each && tu_takes_frames(tu_stage_sink_format(call), path);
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

static bool draw(const tshow *self, tu_gallery *gallery, tu_canvas *canvas)
{
    if (!tu_gallery_draw(gallery, &self->sheet, canvas))
        return false;
    if (tu_gallery_overflows(gallery))
        tu_warn("showing only the first %" PRId64 " tiles; --most sets how many",
                self->content.most);
    return true;
}

static bool draw_record(const tu_call *call, const tu_record *record, tu_canvas *canvas)
{
    const tshow *self = call->state;
    tu_gallery *gallery = tu_gallery_new(&self->content);
    return gallery && tu_gallery_add(gallery, record, &call->stage->common.fields) &&
           draw(self, gallery, canvas);
}

/* A stored tensor cannot wait for the threads, and must not be read whole for them. */
static bool draw_ahead(const tu_call *call, tu_record *record)
{
    tu_canvas canvas;
    if (!draw_record(call, record, &canvas))
        return false;
    for (size_t i = record->fields.count; i-- > 0;) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_stored(field->tensor) && !tu_record_remove(record, field->name))
            return false;
    }
    return tu_record_set(record, DRAWN, canvas.pixels);
}

static bool is_huge(const tu_record *record)
{
    return tu_record_has_stored(record) && tu_record_size(record) > TU_MOST_HELD;
}

/* With --each, records are passed on as they are, for the threads to draw. */
static bool push(const tu_call *call, tu_record *record)
{
    const tshow *self = call->state;
    tu_canvas canvas;
    if (self->each)
        return self->sheet.is_terminal
                   ? draw_record(call, record, &canvas) && print(call, &canvas)
                   : (!is_huge(record) || draw_ahead(call, record)) && tu_emit(call, record);
    if (!tu_gallery_add(self->gallery, record, &call->stage->common.fields))
        return false;
    if (tu_gallery_overflows(self->gallery))
        tu_stop_input(call);
    return true;
}

/* The picture keeps the record's key, a tile's place, and the fields that name its file. */
static bool draw_emitted(const tu_call *call, tu_record *record)
{
    const tshow *self = call->state;
    if (!self->each)
        return true;
    tu_canvas canvas = {tu_record_get(record, DRAWN)};
    if (!canvas.pixels && !draw_record(call, record, &canvas))
        return false;
    tu_tensor *key = tu_record_get(record, "key");
    tu_record_set_metadata(record, NULL);
    const tu_record *shown = tu_record_move(record);
    const tu_sink_options *output = tu_stage_sink_options(call);
    const bool ok = key ? tu_record_set(record, "key", key) &&
                              tu_record_set_result(record, "image", canvas.pixels)
                        : tu_record_make_bare(record, canvas.pixels);
    return ok && shown && tu_keep_tile_fields(shown, record) &&
           (!tu_sink_has_pattern(output) || tu_copy_pattern_fields(output->path, shown, record));
}

static bool finish(const tu_call *call)
{
    const tshow *self = call->state;
    tu_canvas canvas;
    if (self->each)
        return true;
    return draw(self, self->gallery, &canvas) &&
           (self->sheet.is_terminal ? print(call, &canvas)
                                    : tu_emit(call, tu_record_bare(canvas.pixels)));
}

const tu_tool tu_tshow_tool = {
    .name = "tshow",
    .summary = "draw images with their boxes, heat maps and charts",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tshow),
    .setup = setup,
    .hooks = {.start = start,
              .push = push,
              .map_emitted = draw_emitted,
              .finish = finish,
              .takes_stored = true},
};
