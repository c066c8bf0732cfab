/* A panel of b stays in the first cache while it meets a block of a, which stays in the second. */
#include "op/array/product.h"

#include <string.h>

#include "kernel/conv.h"

enum {
    BLOCK_ROWS = 24 * TU_PRODUCT_ROWS,
    BLOCK_COLUMNS = 1024,
    BLOCK_DEPTH = 256,
    FEW_ROWS = 2 * TU_PRODUCT_ROWS,
    FEW_PANELS = 4,

    /* As many rows of b as the processor can follow at once, where they are read in place. */
    STREAMS = 8,

    /* Keeps the rows of a copied block out of each other's cache sets. */
    SKEW = 16,
};

struct tu_multiplier {
    const tu_conv_loops *loops;
    int64_t item_size;
    tu_product block; /* Its sides. */
    void *a_copy;     /* NULL if a is read in place. */
    void *b_copy;
    bool streams_b; /* Then only a last, short panel is copied. */
    int64_t a_rows[BLOCK_ROWS];
    int64_t c_rows[BLOCK_ROWS];
    int64_t a_depth[BLOCK_DEPTH];
};

/* A row is a pixel, and a column a channel. */
static tu_pixels pixels_of(const tu_matrix *matrix)
{
    return (tu_pixels){(void *)matrix->data, matrix->transposed ? 1 : matrix->row_stride,
                       matrix->transposed ? matrix->row_stride : 1};
}

/* The matrix from this element on. */
static tu_pixels corner(const tu_multiplier *m, const tu_matrix *matrix, int64_t row,
                        int64_t column)
{
    tu_pixels rest = pixels_of(matrix);
    rest.data = (char *)rest.data + (row * rest.pixel + column * rest.channel) * m->item_size;
    return rest;
}

static tu_pixels a_copy_of(const tu_multiplier *m)
{
    return (tu_pixels){m->a_copy, m->block.depth + SKEW, 1};
}

static void list_offsets(tu_multiplier *m, const tu_product *p)
{
    const tu_pixels a = m->a_copy ? a_copy_of(m) : pixels_of(&p->a);
    for (int64_t row = 0; row < m->block.rows; row++) {
        m->a_rows[row] = row * a.pixel;
        m->c_rows[row] = row * p->c_row_stride;
    }
    for (int64_t k = 0; k < m->block.depth; k++)
        m->a_depth[k] = k * a.channel;
}

tu_multiplier *tu_multiplier_new(const tu_product *largest)
{
    const tu_product *p = largest;
    tu_multiplier *m = tu_alloc(1, sizeof *m);
    if (!m)
        return NULL;
    m->loops = p->dtype == TU_F32 ? tu_conv_f32_kernel() : tu_conv_f64_kernel();
    m->item_size = (int64_t)tu_dtype_size(p->dtype);
    const bool is_wide = p->columns > FEW_PANELS * m->loops->panel;
    m->streams_b = is_wide && p->rows <= FEW_ROWS && !p->b.transposed;
    m->block.rows = tu_min(p->rows, BLOCK_ROWS);
    m->block.columns = tu_round_up(tu_min(p->columns, BLOCK_COLUMNS), m->loops->panel);
    m->block.depth = tu_min(p->depth, m->streams_b ? STREAMS : BLOCK_DEPTH);
    if ((is_wide || p->a.transposed) && !m->streams_b) {
        m->a_copy = tu_scratch((size_t)(m->block.rows * a_copy_of(m).pixel * m->item_size));
        if (!m->a_copy)
            return NULL;
    }
    m->b_copy = tu_scratch((size_t)(m->block.columns * m->block.depth * m->item_size));
    list_offsets(m, p);
    return m->b_copy ? m : NULL;
}

/* Copies a block of b into panels, with zeros after the last column. */
static void copy_panels(const tu_multiplier *m, tu_pixels b, tu_conv_product *block)
{
    const int64_t panel = m->loops->panel;
    block->b = m->b_copy;
    block->b_row = panel;
    block->b_panel = panel * block->depth;
    for (int64_t column = 0; column < block->columns; column += panel) {
        const int64_t width = tu_min(panel, block->columns - column);
        const tu_pixels to = {(char *)m->b_copy + column * block->depth * m->item_size, panel, 1};
        const tu_pixels from = {(char *)b.data + column * b.channel * m->item_size, b.pixel,
                                b.channel};
        if (width < panel)
            memset(to.data, 0, (size_t)(block->b_panel * m->item_size));
        m->loops->copy(&to, &from, block->depth, width);
    }
}

/* Takes all rows through the block of b that starts at this depth and column. */
static void multiply_block(const tu_multiplier *m, const tu_product *p, int64_t k, tu_range columns)
{
    const tu_pixels b = corner(m, &p->b, k, columns.begin);
    const tu_pixels a_copy = a_copy_of(m);
    tu_conv_product block = {.depth = tu_min(m->block.depth, p->depth - k),
                             .columns = columns.end - columns.begin,
                             .a_rows = m->a_rows,
                             .a_depth = m->a_depth,
                             .b = b.data,
                             .b_row = b.pixel,
                             .b_panel = m->loops->panel,
                             .c_rows = m->c_rows,
                             .accumulates = p->accumulates || k > 0};
    if (!m->streams_b || block.columns % m->loops->lanes != 0)
        copy_panels(m, b, &block);
    for (int64_t row = 0; row < p->rows; row += m->block.rows) {
        const tu_pixels a = corner(m, &p->a, row, k);
        block.rows = tu_min(m->block.rows, p->rows - row);
        block.a = m->a_copy ? m->a_copy : a.data;
        block.c = (char *)p->c + (row * p->c_row_stride + columns.begin) * m->item_size;
        if (m->a_copy)
            m->loops->copy(&a_copy, &a, block.rows, block.depth);
        m->loops->dense(&block);
    }
}

void tu_multiply_with(const tu_multiplier *multiplier, const tu_product *product)
{
    const tu_multiplier *m = multiplier;
    for (tu_range columns = {0, 0}; columns.end < product->columns;) {
        int64_t width = tu_min(m->block.columns, product->columns - columns.end);
        if (m->streams_b && width > m->loops->lanes)
            width -= width % m->loops->lanes;
        columns = (tu_range){columns.end, columns.end + width};
        for (int64_t k = 0; k < product->depth; k += m->block.depth)
            multiply_block(m, product, k, columns);
    }
}
