#include "op/draw/sheet.h"

#include "op/draw/annotations.h"
#include "op/draw/lettering.h"
#include "op/draw/marks.h"

enum {
    LEAST_LONE_IMAGE = 256, /* A smaller one is enlarged by a whole factor. */
    LONE_CHART_WIDTH = 880,
    SHEET_WIDTH = 1600,
    LEAST_IMAGE_TILE = 128,
    LEAST_CHART_TILE = 300,
    MOST_TILE = 520,
    MOST_NAMED_ROWS = 200, /* A chart grows to name so many. */
    FEW_BARS = 24,
    MOST_STRETCHED = 4096, /* The side to which a lone image may grow for its proportions. */
};

typedef struct {
    int64_t columns;
    int64_t rows;
    int64_t width; /* Of a tile, without its title. */
    int64_t height;
    int64_t title;   /* Its height. */
    int64_t gap;     /* Between tiles. */
    int64_t border;  /* Around them. */
    int64_t heading; /* The height of the title above them all. */
    int64_t footing; /* That of the key below them. */
} grid;

static double ratio_of(const tu_panel *panel)
{
    const int64_t *dim = panel->values->shape.dim;
    if (panel->kind >= TU_PANEL_PLOT)
        return panel->kind == TU_PANEL_SCATTER ? 0.75 : 0.56;
    const double ratio =
        (double)dim[0] / (double)dim[1] * (panel->stretch > 0 ? panel->stretch : 1);
    if (panel->runs_up)
        return 0.5;
    if (panel->kind == TU_PANEL_IMAGE)
        return ratio;
    /* A heat map's colour bar takes some of the width. */
    return ratio < 0.25 ? 0.4 : fmin(0.05 + 0.8 * ratio, 1);
}

/* A tile's height for its width: the panels' mean, within reason if there are several. */
static double tile_ratio(const tu_panel *panels, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += fmin(fmax(ratio_of(&panels[i]), 0.25), 3);
    return count == 1 ? ratio_of(panels) : sum / (double)count;
}

static bool are_all(const tu_panel *panels, int64_t count, tu_panel_kind kind)
{
    for (int64_t i = 0; i < count; i++) {
        if (panels[i].kind != kind)
            return false;
    }
    return true;
}

/* A few plots stand above each other, to be read along one axis. */
static int64_t fixed_columns(const tu_panel *panels, int64_t count, const tu_sheet_options *options)
{
    if (options->columns)
        return tu_min(options->columns, count);
    if (panels->row_length && !options->width && count % panels->row_length == 0)
        return panels->row_length;
    return count <= (options->is_terminal ? 2 : 4) && are_all(panels, count, TU_PANEL_PLOT);
}

/* Small images count as enlarged. */
static int64_t widest_image(const tu_panel *panels, int64_t count)
{
    int64_t widest = LEAST_LONE_IMAGE;
    for (int64_t i = 0; i < count; i++)
        widest = tu_max(widest, panels[i].values->shape.dim[1]);
    return widest;
}

/* The axis with the longer steps is drawn out. */
static void size_alone(grid *self, const tu_panel *panel, bool keeps_size)
{
    const double stretch = panel->stretch > 0 && !keeps_size ? panel->stretch : 1;
    const int64_t *dim = panel->values->shape.dim;
    const double height = (double)dim[0] * fmax(stretch, 1);
    const double width = (double)dim[1] / fmin(stretch, 1);
    const double longest = fmax(height, width);
    const double most = (double)tu_max(tu_max(dim[0], dim[1]), MOST_STRETCHED);
    const double zoom = longest < LEAST_LONE_IMAGE && !keeps_size
                            ? floor(2 * LEAST_LONE_IMAGE / longest)
                            : fmin(most / longest, 1);
    self->height = tu_max(llrint(zoom * height), 1);
    self->width = tu_max(llrint(zoom * width), 1);
}

static void size_naturally(grid *self, const tu_panel *panels, int64_t count, int64_t columns,
                           bool keeps_size)
{
    const bool has_images = are_all(panels, count, TU_PANEL_IMAGE);
    double ratio = tile_ratio(panels, count);
    self->columns =
        columns ? columns : tu_max((int64_t)ceil(sqrt((double)count)), count == 3 ? 3 : 1);
    self->rows = tu_ceil_div(count, self->columns);
    if (count == 1 && has_images) {
        size_alone(self, panels, keeps_size);
        return;
    }
    self->width = tu_clamp(SHEET_WIDTH / self->columns,
                           has_images ? LEAST_IMAGE_TILE : LEAST_CHART_TILE, MOST_TILE);
    if (has_images)
        self->width = tu_min(self->width, widest_image(panels, count));
    if (self->columns == 1 && !has_images) {
        self->width = LONE_CHART_WIDTH;
        ratio /= count > 1 && panels->kind == TU_PANEL_PLOT ? 1.6 : 1;
    }
    self->height = llrint((double)self->width * ratio);
}

/* Named bars get the height that they need, and a named matrix grows until its names fit. */
static void make_room_for_names(grid *self, const tu_canvas *style, const tu_panel *panel,
                                bool is_alone)
{
    enum { AROUND_BARS = 5, AROUND_MATRIX = 18 }; /* In lines. */
    if (!panel->row_names)
        return;
    const int64_t line = tu_line_height(style);
    const int64_t rows = tu_min(panel->values->shape.dim[0], MOST_NAMED_ROWS);
    if (panel->kind == TU_PANEL_BARS) {
        const int64_t bars = panel->values->count;
        const int64_t lines = tu_min(bars, MOST_NAMED_ROWS) +
                              (bars <= FEW_BARS || bars > rows ? tu_min(rows, FEW_BARS) : 0);
        const int64_t needed = (lines + AROUND_BARS) * line;
        self->height = is_alone ? needed : tu_max(self->height, needed);
        return;
    }
    const int64_t needed = rows * tu_least_line_height(style) + AROUND_MATRIX * line;
    if (is_alone && needed > self->height && rows < MOST_NAMED_ROWS) {
        self->width = tu_max(self->width, self->width * needed / self->height);
        self->height = needed;
    }
}

/* Tries each number of columns, and keeps that with the largest tiles. */
static void size_to_fit(grid *self, const tu_panel *panels, int64_t count, int64_t columns,
                        const tu_sheet_options *options)
{
    const double ratio = tile_ratio(panels, count);
    const bool stretches = panels->kind >= TU_PANEL_PLOT && are_all(panels, count, panels->kind);
    const bool keeps_ratio = are_all(panels, count, TU_PANEL_IMAGE);
    const int64_t spare = 2 * self->border - self->gap;
    double best = -1;
    for (int64_t across = columns ? columns : 1; across <= (columns ? columns : count); across++) {
        const int64_t down = tu_max(tu_ceil_div(count, across), 1);
        const int64_t width = tu_max((options->width - spare) / across - self->gap, 1);
        const int64_t height =
            tu_max((options->height - spare - self->heading - self->footing) / down - self->gap -
                       self->title,
                   1);
        const double used = fmin((double)width, (double)height / ratio);
        if (used <= best)
            continue;
        best = used;
        self->columns = across;
        self->rows = down;
        self->width = keeps_ratio ? tu_max(llrint(used), 1) : width;
        self->height = stretches ? height : tu_clamp(llrint(used * ratio), 1, height);
    }
}

/* Most video encoders take no odd side. */
static int64_t even_below(int64_t side)
{
    return side > 1 ? side - side % 2 : side;
}

static grid plan_grid(const tu_canvas *style, const tu_panel *panels, int64_t count,
                      const tu_sheet_options *options)
{
    grid self = {.columns = 1, .rows = 1};
    const bool is_lone_image = count == 1 && panels->kind == TU_PANEL_IMAGE;
    for (int64_t i = 0; i < count && !is_lone_image; i++) {
        if (panels[i].title[0] || (options->is_frame && !options->title))
            self.title = tu_line_height(style) + tu_letter_width(style) / 3;
    }
    if (!is_lone_image)
        self.gap = options->is_terminal ? 2 : tu_letter_width(style);
    self.border = options->is_terminal ? 0 : self.gap;
    if (options->title && !is_lone_image)
        self.heading = tu_line_height(style) + tu_letter_width(style) / 3;
    if (panels->has_key && !is_lone_image)
        self.footing = tu_line_height(style);
    const int64_t columns = fixed_columns(panels, count, options);
    if (options->width)
        size_to_fit(&self, panels, count, columns, options);
    else
        size_naturally(&self, panels, count, columns, options->is_frame);
    for (int64_t i = 0; i < count && !options->width; i++)
        make_room_for_names(&self, style, &panels[i], count == 1);
    /* Titles must fall on the terminal's lines. */
    if (options->is_terminal && self.height > 1)
        self.height -= self.height % 2;
    if (options->is_frame && options->width && is_lone_image) {
        self.height = even_below(self.height);
        self.width = even_below(self.width);
    }
    return self;
}

/* The largest part of the tile with the image's proportions, under the middle of its title. */
static tu_rect image_area(tu_rect tile, const tu_panel *panel)
{
    const double ratio = ratio_of(panel);
    const int64_t width = tu_clamp(llrint((double)tile.height / ratio), 1, tile.width);
    const int64_t height = tu_clamp(llrint((double)tile.width * ratio), 1, tile.height);
    return (tu_rect){tile.x + (tile.width - width) / 2, tile.y, width, height};
}

/* A lone image has no room for a title, so that or else its class goes in a corner. */
static const char *corner_tag(const tu_panel *panel, const tu_sheet_options *options)
{
    const tu_tensor *label = tu_record_get(panel->sample, "label");
    if (options->title)
        return options->title;
    return label && label->count == 1 && !options->look.hides_labels
               ? tu_class_name(panel->sample, label, 0)
               : "";
}

/* Marks go by the size of the tile, so that they are alike across a sheet. */
static bool draw_picture(const tu_canvas *canvas, tu_rect tile, bool is_alone,
                         const tu_panel *panel, const tu_sheet_options *options)
{
    const tu_rect area = is_alone ? tile : image_area(tile, panel);
    const char *corner = is_alone ? corner_tag(panel, options) : "";
    tu_canvas marked = *canvas;
    const int64_t longest = tu_max(tile.width, tile.height);
    if (!tu_is_terminal(canvas))
        marked.text_scale = longest < 320 ? 1 : fmax(1.5, floor((double)longest / 300) / 2);
    tu_draw_image(canvas, area, panel);
    if (!corner || !tu_draw_annotations(&marked, area, panel, corner, &options->look))
        return false;
    if (!options->look.hides_labels)
        tu_draw_measures(&marked, area, panel);
    if (is_alone && panel->has_key)
        tu_draw_key_inside(&marked, area, panel);
    return true;
}

static bool draw_panel(const tu_canvas *canvas, tu_rect tile, bool is_alone, int64_t left_margin,
                       const tu_panel *panel, const tu_sheet_options *options)
{
    const tu_look *look = &options->look;
    switch (panel->kind) {
    case TU_PANEL_IMAGE:
        return draw_picture(canvas, tile, is_alone, panel, options);
    case TU_PANEL_SCATTER:
        return tu_draw_scatter(canvas, tile, panel, look);
    case TU_PANEL_HEAT:
        tu_draw_heat_map(canvas, tile, panel, look);
        break;
    case TU_PANEL_PLOT:
        tu_draw_plot(canvas, tile, left_margin, panel, look);
        break;
    case TU_PANEL_BARS:
        tu_draw_bars(canvas, tile, panel, look);
        break;
    }
    return true;
}

static bool draw_tiles(const tu_canvas *canvas, const grid *layout, const tu_panel *panels,
                       int64_t count, const tu_sheet_options *options)
{
    const tu_look *look = &options->look;
    int64_t left_margin = 0;
    for (int64_t i = 0; i < count; i++) {
        if (panels[i].kind == TU_PANEL_PLOT)
            left_margin =
                tu_max(left_margin, tu_plot_left_margin(canvas, layout->height, &panels[i], look));
    }
    for (int64_t i = 0; i < count; i++) {
        const tu_panel *panel = &panels[i];
        const int64_t step = layout->title + layout->height + layout->gap;
        const tu_rect whole = {layout->border + i % layout->columns * (layout->width + layout->gap),
                               layout->border + layout->heading + i / layout->columns * step,
                               layout->width, layout->title + layout->height};
        const tu_rect tile = {whole.x, whole.y + layout->title, whole.width, layout->height};
        const tu_canvas inside = tu_canvas_within(canvas, whole);
        tu_draw_caption(&inside, (tu_rect){whole.x, whole.y, whole.width, layout->title},
                        panel->title);
        if (!draw_panel(&inside, tile, count == 1, left_margin, panel, options))
            return false;
    }
    return true;
}

bool tu_draw_sheet(const tu_panel *panels, int64_t count, const tu_sheet_options *options,
                   tu_canvas *canvas)
{
    *canvas = tu_canvas_style(options->is_terminal, 1.5);
    grid layout = plan_grid(canvas, panels, count, options);
    if (layout.width < LEAST_CHART_TILE + tu_letter_width(canvas)) {
        *canvas = tu_canvas_style(options->is_terminal, 1);
        layout = plan_grid(canvas, panels, count, options);
    }
    const int64_t spare = 2 * layout.border - layout.gap;
    int64_t height = spare + layout.heading + layout.footing +
                     layout.rows * (layout.title + layout.height + layout.gap);
    int64_t width = spare + layout.columns * (layout.width + layout.gap);
    if (options->width) {
        height = tu_min(height, options->height);
        width = tu_min(width, options->width);
    }
    if (options->is_frame && layout.border) {
        height = even_below(height);
        width = even_below(width);
    }
    if (!tu_canvas_allocate(canvas, height, width) ||
        !draw_tiles(canvas, &layout, panels, count, options))
        return false;
    if (layout.footing)
        tu_draw_key_along(canvas,
                          (tu_rect){layout.border, height - layout.border / 2 - layout.footing,
                                    width - 2 * layout.border, layout.footing},
                          panels);
    if (layout.heading)
        tu_draw_caption(canvas, (tu_rect){0, layout.border, width, layout.heading}, options->title);
    return true;
}
