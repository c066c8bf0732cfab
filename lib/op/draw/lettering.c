#include "op/draw/lettering.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/text.h"
#include "op/draw/colour.h"
#include "op/draw/font.h"

enum { UNKNOWN_CODE = 0xFFFD, COMBINING_MARKS = 0x300, GREEK = 0x370, END_OF_CYRILLIC = 0x483 };

enum { FEWEST_AROUND_DOTS = 7 };

/* Takes one character off the text. Bad UTF-8 gives unknown ones. */
static uint32_t next_code(const char **text)
{
    uint32_t code = 0;
    const size_t size = tu_next_code_point((const unsigned char *)*text, strnlen(*text, 4), &code);
    *text += size ? size : 1;
    return size ? code : UNKNOWN_CODE;
}

/* Those that take one cell in any terminal, and never control it. */
static bool is_narrow(uint32_t code)
{
    return (code >= ' ' && code <= '~') || (code >= 0xAE && code < COMBINING_MARKS) ||
           (code >= GREEK && code < END_OF_CYRILLIC);
}

/* Strokes join pixel centres, which keeps upright and level ones sharp. */
static int64_t scaled(const tu_canvas *canvas, int units)
{
    return (int64_t)floor(units * canvas->text_scale + 0.5);
}

int64_t tu_letter_width(const tu_canvas *canvas)
{
    return tu_is_terminal(canvas) ? 1 : scaled(canvas, TU_GLYPH_RIGHT + 2);
}

int64_t tu_line_height(const tu_canvas *canvas)
{
    return tu_is_terminal(canvas) ? 2 : scaled(canvas, TU_GLYPH_FOOT + 3);
}

int64_t tu_text_middle(const tu_canvas *canvas)
{
    return tu_max(tu_line_height(canvas) * 2 / 5, 1);
}

int64_t tu_least_line_height(const tu_canvas *canvas)
{
    return tu_is_terminal(canvas) ? 2 : scaled(canvas, TU_GLYPH_FOOT + 2);
}

static int64_t letters_in(const char *text)
{
    int64_t letters = 0;
    for (; *text; letters++)
        next_code(&text);
    return letters;
}

int64_t tu_text_width(const tu_canvas *canvas, const char *text)
{
    return letters_in(text) * tu_letter_width(canvas);
}

static const char *after_letters(const char *text, int64_t letters)
{
    for (; letters > 0; letters--)
        next_code(&text);
    return text;
}

/* Names that are alike often differ only at the end. Lack of memory fails the run in any case. */
const char *tu_shortened(const char *text, int64_t letters)
{
    const int64_t length = letters_in(text);
    if (length <= letters)
        return text;
    const char *dots = letters >= FEWEST_AROUND_DOTS ? ".." : "";
    const int64_t kept = tu_max(letters - (int64_t)strlen(dots), 0);
    const int64_t last = *dots ? kept / 3 : 0;
    const char *short_text = tu_sprintf("%.*s%s%s", (int)(after_letters(text, kept - last) - text),
                                        text, dots, after_letters(text, length - last));
    return short_text ? short_text : "";
}

const char *tu_name_at(const tu_canvas *canvas, const tu_tensor *names, int64_t index,
                       int64_t letters)
{
    const char *name =
        names && index >= 0 && index < names->count ? tu_string_at(names, index) : NULL;
    if (name && *name && tu_can_letter(canvas, name))
        return tu_shortened(name, letters);
    name = tu_sprintf("%" PRId64, index);
    return name ? name : "";
}

bool tu_can_letter(const tu_canvas *canvas, const char *text)
{
    while (*text) {
        const uint32_t code = next_code(&text);
        if (tu_is_terminal(canvas) ? !is_narrow(code) : !tu_glyph_strokes(code))
            return false;
    }
    return true;
}

static void draw_glyph(const tu_canvas *canvas, int64_t x, int64_t y, uint32_t code,
                       tu_colour colour, bool is_upright)
{
    const char *strokes = tu_glyph_strokes(code) ? tu_glyph_strokes(code) : "0040460600";
    const double thickness = fmax(1, 0.8 * canvas->text_scale);
    /* A stroke near an even number of pixels thick is sharpest between two of them. */
    const double shift = lrint(thickness) % 2 ? 0.5 : 0;
    const tu_canvas_point margin = {floor(canvas->text_scale * 0.75) + shift,
                                    floor(canvas->text_scale * 1.75) + shift};
    tu_canvas_point last = {0};
    for (bool starts = true; *strokes; strokes += *strokes == ' ') {
        const double along = margin.x + (double)scaled(canvas, strokes[0] - '0');
        const double down = margin.y + (double)scaled(canvas, strokes[1] - '0');
        const tu_canvas_point next = {(double)x + (is_upright ? down : along),
                                      (double)y + (is_upright ? -along : down)};
        strokes += 2;
        const bool ends = *strokes == ' ' || !*strokes;
        if (!starts)
            tu_draw_line(canvas, last, next, thickness, colour);
        else if (ends)
            tu_draw_disc(canvas, next, 1.5 * thickness, colour);
        last = next;
        starts = ends;
    }
}

static void put_cell(const tu_canvas *canvas, int64_t x, int64_t y, uint32_t code, tu_colour colour)
{
    const int64_t row = tu_floor_div(y + 1, 2);
    const tu_rect shown = tu_rect_overlap(canvas->clip, (tu_rect){x, 2 * row, 1, 2});
    if (shown.width > 0 && shown.height > 0)
        canvas->cells[row * canvas->pixels->shape.dim[1] + x] =
            (tu_cell){is_narrow(code) ? code : '?', colour};
}

void tu_draw_text(const tu_canvas *canvas, int64_t x, int64_t y, const char *text, tu_colour colour)
{
    for (; *text; x += tu_letter_width(canvas)) {
        if (tu_is_terminal(canvas))
            put_cell(canvas, x, y, next_code(&text), colour);
        else
            draw_glyph(canvas, x, y, next_code(&text), colour, false);
    }
}

void tu_draw_upright_text(const tu_canvas *canvas, int64_t x, int64_t y, const char *text,
                          tu_colour colour)
{
    const int64_t line = tu_line_height(canvas);
    for (int64_t top = y - letters_in(text) * line; *text && tu_is_terminal(canvas); top += line)
        put_cell(canvas, x, top, next_code(&text), colour);
    for (; *text; y -= tu_letter_width(canvas))
        draw_glyph(canvas, x, y, next_code(&text), colour, true);
}

void tu_draw_caption(const tu_canvas *canvas, tu_rect area, const char *text)
{
    const tu_canvas inside = tu_canvas_within(canvas, area);
    int64_t width = tu_text_width(canvas, text);
    if (width > area.width) {
        tu_draw_text(&inside, area.x, area.y, "..", canvas->ink);
        area.x += 2 * tu_letter_width(canvas);
        area.width -= 2 * tu_letter_width(canvas);
    }
    for (; width > area.width && *text; width -= tu_letter_width(canvas))
        next_code(&text);
    tu_draw_text(&inside, area.x + (area.width - width) / 2, area.y, text, canvas->ink);
}

tu_rect tu_tag_size(const tu_canvas *canvas, const char *text)
{
    return (tu_rect){0, 0, tu_text_width(canvas, text) + 2 * scaled(canvas, 1),
                     tu_line_height(canvas)};
}

void tu_draw_tag(const tu_canvas *canvas, tu_rect patch, const char *text, tu_colour colour)
{
    if (tu_is_terminal(canvas))
        patch.y -= patch.y % 2;
    tu_draw_fill(canvas, patch, colour);
    tu_draw_text(canvas, patch.x + scaled(canvas, 1), patch.y, text, tu_contrasting_colour(colour));
}
