/* A panel of b stays in the first cache while it meets a block of a, which stays in the second.
 *
 * A complex product is a real one of twice the depth and columns: a and c are read as pairs, and
 * each p + iq of b becomes [[p, q], [-q, p]] as it is copied. All sides here count reals. */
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
    int64_t item_size; /* Of a real. */
    int64_t parts;     /* Reals in an element. */
    tu_product block;  /* Its sides. */
    void *a_copy;      /* NULL if a is read in place. */
    void *b_copy;
    bool streams_b; /* Then only a last, short panel is copied. */
    int64_t a_rows[BLOCK_ROWS];
    int64_t c_rows[BLOCK_ROWS];
    int64_t a_depth[BLOCK_DEPTH];
};

static tu_product in_reals(const tu_product *product)
{
    const int64_t parts = 1 + tu_is_complex(product->dtype);
    tu_product p = *product;
    p.dtype = tu_real_dtype(p.dtype);
    p.columns *= parts;
    p.depth *= parts;
    p.c_row_stride *= parts;
    return p;
}

/* A row is a pixel, and a column a channel. */
static tu_pixels strides_of(const tu_multiplier *m, const tu_matrix *matrix)
{
    return (tu_pixels){NULL, m->parts * (matrix->transposed ? 1 : matrix->row_stride),
                       m->parts * (matrix->transposed ? matrix->row_stride : 1)};
}

/* The matrix from this element on. */
static tu_pixels corner(const tu_multiplier *m, const tu_matrix *matrix, int64_t row,
                        int64_t column)
{
    tu_pixels part = strides_of(m, matrix);
    part.data = (char *)matrix->data + (row * part.pixel + column * part.channel) * m->item_size;
    return part;
}

static tu_pixels a_copy_of(const tu_multiplier *m)
{
    return (tu_pixels){m->a_copy, m->block.depth + SKEW, 1};
}

static void list_offsets(tu_multiplier *m, const tu_product *p)
{
    const tu_pixels a = m->a_copy ? a_copy_of(m) : strides_of(m, &p->a);
    for (int64_t row = 0; row < m->block.rows; row++) {
        m->a_rows[row] = row * a.pixel;
        m->c_rows[row] = row * p->c_row_stride;
    }
    for (int64_t k = 0; k < m->block.depth; k++)
        m->a_depth[k] = m->a_copy ? k : k / m->parts * a.channel + k % m->parts;
}

tu_multiplier *tu_multiplier_new(const tu_product *largest)
{
    const tu_product real = in_reals(largest);
    const tu_product *p = &real;
    tu_multiplier *m = tu_alloc(1, sizeof *m);
    if (!m)
        return NULL;
    m->loops = p->dtype == TU_F32 ? tu_conv_f32_kernel() : tu_conv_f64_kernel();
    m->item_size = (int64_t)tu_dtype_size(p->dtype);
    m->parts = 1 + tu_is_complex(largest->dtype);
    const bool is_wide = p->columns > FEW_PANELS * m->loops->panel;
    m->streams_b = is_wide && p->rows <= FEW_ROWS && !p->b.transposed && m->parts == 1;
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

#define EXPAND(name, T)                                                                            \
    static void name(const tu_pixels *to, const tu_pixels *from, int64_t depth, int64_t width)     \
    {                                                                                              \
        for (int64_t k = 0; k < depth; k += 2) {                                                   \
            const T *pair = (const T *)from->data + k / 2 * from->pixel;                           \
            T *upper = (T *)to->data + k * to->pixel;                                              \
            T *lower = upper + to->pixel;                                                          \
            for (int64_t j = 0; j < width; j += 2, pair += from->channel) {                        \
                upper[j] = lower[j + 1] = pair[0];                                                 \
                upper[j + 1] = pair[1];                                                            \
                lower[j] = -pair[1];                                                               \
            }                                                                                      \
        }                                                                                          \
    }

EXPAND(expand_c64, float)
EXPAND(expand_c128, double)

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
        const tu_pixels from = {(char *)b.data + column / m->parts * b.channel * m->item_size,
                                b.pixel, b.channel};
        if (width < panel)
            memset(to.data, 0, (size_t)(block->b_panel * m->item_size));
        if (m->parts == 1)
            m->loops->copy(&to, &from, block->depth, width);
        else
            (m->item_size == sizeof(float) ? expand_c64 : expand_c128)(&to, &from, block->depth,
                                                                       width);
    }
}

static void copy_rows(const tu_multiplier *m, tu_pixels a, const tu_conv_product *block)
{
    tu_pixels to = a_copy_of(m);
    /* Where the elements of a row lie apart, each part of them is copied by itself. */
    const int64_t passes = a.channel == m->parts ? 1 : m->parts;
    a.channel = a.channel == m->parts ? 1 : a.channel;
    to.channel = passes;
    for (int64_t pass = 0; pass < passes; pass++) {
        m->loops->copy(&to, &a, block->rows, block->depth / passes);
        to.data = (char *)to.data + m->item_size;
        a.data = (char *)a.data + m->item_size;
    }
}

/* Takes all rows through the block of b that starts at this depth and column. */
static void multiply_block(const tu_multiplier *m, const tu_product *p, int64_t k, tu_range columns)
{
    const tu_pixels b = corner(m, &p->b, k / m->parts, columns.begin / m->parts);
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
        const tu_pixels a = corner(m, &p->a, row, k / m->parts);
        block.rows = tu_min(m->block.rows, p->rows - row);
        block.a = m->a_copy ? m->a_copy : a.data;
        block.c = (char *)p->c + (row * p->c_row_stride + columns.begin) * m->item_size;
        if (m->a_copy)
            copy_rows(m, a, &block);
        m->loops->dense(&block);
    }
}

void tu_multiply_with(const tu_multiplier *multiplier, const tu_product *product)
{
    const tu_multiplier *m = multiplier;
    const tu_product p = in_reals(product);
    for (tu_range columns = {0, 0}; columns.end < p.columns;) {
        int64_t width = tu_min(m->block.columns, p.columns - columns.end);
        if (m->streams_b && width > m->loops->lanes)
            width -= width % m->loops->lanes;
        columns = (tu_range){columns.end, columns.end + width};
        for (int64_t k = 0; k < p.depth; k += m->block.depth)
            multiply_block(m, &p, k, columns);
    }
}

bool tu_multiply(const tu_product *product)
{
    TU_SCOPE;
    const tu_multiplier *multiplier = tu_multiplier_new(product);
    if (multiplier)
        tu_multiply_with(multiplier, product);
    return multiplier;
}
