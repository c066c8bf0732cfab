#include "op/array/rows.h"

#include <stdlib.h>

#include "core/array.h"
#include "op/array/join.h"
#include "op/array/view.h"

enum { LEVEL_BITS = 3, MOST_LEVELS = 21, MOST_LOOSE_ROWS = 64 };

struct tu_row_reader {
    tu_object object;
    int top;

    /* Each is the part of the next that holds the last row read; the top one is the whole. */
    tu_tensor *levels[MOST_LEVELS];
    int64_t row;
};

static int64_t rows_at(int level)
{
    return (int64_t)1 << LEVEL_BITS * (level + 1);
}

static void destroy_reader(void *object)
{
    tu_row_reader *reader = object;
    for (int level = 0; level <= reader->top; level++)
        tu_release(reader->levels[level]);
}

tu_row_reader *tu_row_reader_new(tu_tensor *whole)
{
    tu_row_reader *reader = whole ? tu_object_new(sizeof *reader, destroy_reader) : NULL;
    if (!reader)
        return NULL;
    while (reader->top < MOST_LEVELS - 1 && rows_at(reader->top) < whole->shape.dim[0])
        reader->top++;
    reader->levels[reader->top] = tu_retain(whole);
    return reader;
}

/* The place of a row of the whole in one of the levels. */
static int64_t place_at(const tu_row_reader *reader, int level, int64_t row)
{
    return level == reader->top ? row : row % rows_at(level);
}

tu_tensor *tu_read_row(tu_row_reader *reader, int64_t row)
{
    for (int level = reader->top - 1; level >= 0; level--) {
        const int64_t rows = rows_at(level);
        if (reader->levels[level] && reader->row / rows == row / rows)
            continue;
        tu_view part = tu_view_of(reader->levels[level + 1]);
        const int64_t first = place_at(reader, level + 1, row) / rows * rows;
        tu_view_narrow(&part, 0, first, tu_min(rows, part.shape.dim[0] - first), 1);
        tu_release(reader->levels[level]);
        reader->levels[level] = tu_retain(tu_view_tensor(&part));
        if (!reader->levels[level])
            return NULL;
    }
    reader->row = row;
    tu_view view = tu_view_of(reader->levels[0]);
    tu_view_narrow(&view, 0, place_at(reader, 0, row), 1, 1);
    tu_view_remove_axis(&view, 0);
    return tu_view_tensor(&view);
}

struct tu_row_pile {
    tu_object object;
    tu_dtype dtype;
    tu_shape shape;
    TU_ARRAY(tu_tensor *) parts; /* Stacks of rows, and after them */
    size_t loose;                /* so many single ones. */
};

static void destroy_pile(void *object)
{
    tu_row_pile *pile = object;
    for (size_t i = 0; i < pile->parts.count; i++)
        tu_release(pile->parts.items[i]);
    free(pile->parts.items);
}

tu_row_pile *tu_row_pile_new(void)
{
    return tu_object_new(sizeof(tu_row_pile), destroy_pile);
}

static bool stack_loose_rows(tu_row_pile *pile)
{
    TU_SCOPE;
    tu_tensor *stack =
        tu_stack(pile->parts.items + pile->parts.count - pile->loose, pile->loose, 0);
    for (; stack && pile->loose > 0; pile->loose--)
        tu_release(pile->parts.items[--pile->parts.count]);
    return stack && tu_array_push(&pile->parts, tu_retain(stack));
}

bool tu_pile_row(tu_row_pile *pile, tu_tensor *row)
{
    if (!row)
        return false;
    if (pile->parts.count > 0 &&
        (row->dtype != pile->dtype || !tu_shape_equal(&row->shape, &pile->shape)))
        return tu_fail("%s %s cannot be stacked on %s %s", tu_dtype_name(row->dtype),
                       TU_SHAPE_TEXT(&row->shape), tu_dtype_name(pile->dtype),
                       TU_SHAPE_TEXT(&pile->shape));
    pile->dtype = row->dtype;
    pile->shape = row->shape;
    if (!tu_array_push(&pile->parts, tu_retain(row)))
        return false;
    return ++pile->loose < MOST_LOOSE_ROWS || stack_loose_rows(pile);
}

tu_tensor *tu_piled_rows(tu_row_pile *pile)
{
    if (pile->loose > 0 && !stack_loose_rows(pile))
        return NULL;
    return pile->parts.count == 1 ? tu_adopt(tu_retain(pile->parts.items[0]))
                                  : tu_concatenate(pile->parts.items, pile->parts.count, 0);
}
