/* Sampling with a sample in each lane, for pixels so small that a sample's taps along a row are a
 * few words: a part of image.c. */

/* The same shuffle of two vectors in each of their blocks of four lanes. */
#define LANES_AT(at, a, b, c, d) (at) + (a), (at) + (b), (at) + (c), (at) + (d)
#if TU_VECTOR_BYTES == 16
#define IN_BLOCKS(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#elif TU_VECTOR_BYTES == 32
#define IN_BLOCKS(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__, LANES_AT(4, __VA_ARGS__))
#else
#define IN_BLOCKS(x, y, ...)                                                                       \
    __builtin_shufflevector(x, y, __VA_ARGS__, LANES_AT(4, __VA_ARGS__), LANES_AT(8, __VA_ARGS__), \
                            LANES_AT(12, __VA_ARGS__))
#endif

/* A block from every fourth place. */
TU_INLINE vf32 load_blocks(const uint8_t *from, const int32_t *places, int64_t size)
{
#define BLOCK(i) (*(const quad_f32 *)(from + places[4 * (i)] * size))
#if TU_VECTOR_BYTES == 16
    return BLOCK(0);
#elif defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_insertf128_ps(_mm256_castps128_ps256(BLOCK(0)), BLOCK(1), 1);
#else
#define JOIN(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#if TU_VECTOR_BYTES == 32
    return JOIN(BLOCK(0), BLOCK(1));
#else
    return __builtin_shufflevector(JOIN(BLOCK(0), BLOCK(1)), JOIN(BLOCK(2), BLOCK(3)), 0, 1, 2, 3,
                                   4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
#undef JOIN
#endif
#undef BLOCK
}

/* Four consecutive words from each lane's place, which counts values of `size` bytes. */
TU_INLINE void gather_words(const uint8_t *from, const int32_t *places, int64_t size, vf32 *words)
{
    enum { Y = F32_LANES };
    const vf32 a = load_blocks(from, places, size);
    const vf32 b = load_blocks(from, places + 1, size);
    const vf32 c = load_blocks(from, places + 2, size);
    const vf32 d = load_blocks(from, places + 3, size);
    const vf32 low[] = {IN_BLOCKS(a, b, 0, Y, 1, Y + 1), IN_BLOCKS(c, d, 0, Y, 1, Y + 1)};
    const vf32 high[] = {IN_BLOCKS(a, b, 2, Y + 2, 3, Y + 3), IN_BLOCKS(c, d, 2, Y + 2, 3, Y + 3)};
    words[0] = IN_BLOCKS(low[0], low[1], 0, 1, Y, Y + 1);
    words[1] = IN_BLOCKS(low[0], low[1], 2, 3, Y + 2, Y + 3);
    words[2] = IN_BLOCKS(high[0], high[1], 0, 1, Y, Y + 1);
    words[3] = IN_BLOCKS(high[0], high[1], 2, 3, Y + 2, Y + 3);
}

#undef IN_BLOCKS
#undef LANES_AT

typedef struct {
    int size; /* Of a value: a byte or a float. */
    int channels;
} pixel_form;

/* The weighted sum along one row, for each channel. */
TU_INLINE void mix_line(pixel_form form, int taps, const uint8_t *row,
                        const warp_taps_f32 *restrict weights, int64_t i, vf32 *line)
{
    vf32 words[4];
    TU_UNROLL
    for (int value = 0; value < MOST_WARP_TAPS * form.channels; value++) {
        const int byte = value * form.size;
        const int tap = value / form.channels;
        const int channel = value % form.channels;
        if (tap > 1 && tap >= taps)
            break;
        if (byte % 16 == 0)
            gather_words(row + byte, weights->places + i, form.size, words);
        vf32 pixel = words[byte % 16 / 4];
        if (form.size == 1)
            pixel = __builtin_convertvector((vi32)pixel >> byte % 4 * 8 & UINT8_MAX, vf32);
        const vf32 weight = load_f32(&weights->across[tap][i]);
        line[channel] = tap == 0 ? weight * pixel : line[channel] + weight * pixel;
    }
}

/* Rounds as to_bytes does, and may write 16 bytes more. */
TU_INLINE void store_byte_pixels(const vf32 *values, int channels, bool may_overshoot, uint8_t *out)
{
    vi32 pixels = {0};
    TU_UNROLL
    for (int c = 0; c < channels; c++) {
        const vf32 value = may_overshoot
                               ? lower_f32(higher_f32(values[c], (vf32){0}), splat_f32(UINT8_MAX))
                               : values[c];
        pixels |= ((vi32)(value + 0x1p23F) & UINT8_MAX) << 8 * c;
    }
    block blocks[F32_LANES / 4];
    memcpy(blocks, &pixels, sizeof pixels);
    TU_UNROLL
    for (int64_t i = 0; i < F32_LANES / 4; i++) {
        const block b = blocks[i];
        *(block *)(out + i * 4 * channels) =
            channels == 1
                ? __builtin_shufflevector(b, b, 0, 4, 8, 12, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
                : __builtin_shufflevector(b, b, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 3, 3, 3);
    }
}

TU_INLINE void mix_lanes(pixel_form form, int taps, const tu_image_patch *patch,
                         const warp_taps_f32 *restrict weights, int64_t i, uint8_t *restrict out)
{
    const uint8_t *row = patch->values;
    vf32 sums[3] = {{0}};
    _Pragma("GCC unroll 4") for (int y = 0; y < taps; y++, row += patch->stride * form.size)
    {
        vf32 line[3];
        mix_line(form, taps, row, weights, i, line);
        const vf32 weight = load_f32(&weights->down[y][i]);
        const bool starts = y == 0 && taps * form.channels > 2;
        TU_UNROLL
        for (int c = 0; c < form.channels; c++)
            sums[c] = starts ? weight * line[c] : sums[c] + weight * line[c];
    }
    if (form.size == 1)
        store_byte_pixels(sums, form.channels, taps > 3, out + i * form.channels);
    else
        store_f32((float *)out + i, sums[0]);
}

TU_INLINE void sample_lanes(pixel_form form, tu_filter filter, int taps,
                            const tu_image_patch *restrict patch, const tu_sample_tile *restrict at,
                            uint8_t *restrict out)
{
    for (int64_t y = 0; y < at->rows; y++, out += TU_MOST_SAMPLES * form.size * form.channels) {
        const tu_sample_row row = tu_tile_row(at, y);
        if (row.wanted.begin == row.wanted.end)
            continue;
        warp_taps_f32 weights;
        weigh_row_f32(filter, patch, &row, form.channels, taps, &weights);
        for (int64_t i = row.wanted.begin & -F32_LANES; i < row.wanted.end; i += F32_LANES)
            mix_lanes(form, taps, patch, &weights, i, out);
    }
}

TU_INLINE bool sample_form(pixel_form form, tu_filter filter, const tu_image_patch *patch,
                           const tu_sample_tile *at, void *out)
{
    const int taps = even_taps(filter, patch, at->widest);
    if (taps == 2)
        sample_lanes(form, TU_FILTER_BILINEAR, 2, patch, at, out);
    else if (taps == 3)
        sample_lanes(form, TU_FILTER_BILINEAR, 3, patch, at, out);
    else if (taps == 4)
        sample_lanes(form, filter, 4, patch, at, out);
    else if (taps > 0)
        sample_lanes(form, filter, taps, patch, at, out);
    return taps > 0;
}

static bool sample_bytes(tu_filter filter, const tu_image_patch *patch, const tu_sample_tile *at,
                         void *out)
{
    if (patch->channels == 1)
        return sample_form((pixel_form){1, 1}, filter, patch, at, out);
    return patch->channels == 3 && sample_form((pixel_form){1, 3}, filter, patch, at, out);
}

static bool sample_greys(tu_filter filter, const tu_image_patch *patch, const tu_sample_tile *at,
                         void *out)
{
    return sample_form((pixel_form){sizeof(float), 1}, filter, patch, at, out);
}
