#include "format/image/jpeg_tail.h"

#include "io/bytes.h"

enum {
    START_MARKER = 0xD8,
    READ_AHEAD = 16, /* Well beyond what libjpeg takes before it needs it. */
};

bool tu_jpeg_lacks_bits(const struct jpeg_decompress_struct *in)
{
    bool lacks_bits = false;
    for (int i = 0; in->coef_bits && i < in->num_components * DCTSIZE2; i++)
        lacks_bits |= in->coef_bits[i / DCTSIZE2][i % DCTSIZE2] != 0;
    return lacks_bits;
}

bool tu_jpeg_has_all_scans(const struct jpeg_decompress_struct *in)
{
    if (in->input_iMCU_row < in->total_iMCU_rows)
        return false;
    for (int component = 0; component < in->num_components; component++) {
        if (!in->comp_info[component].quant_table) /* Its first scan sets that. */
            return false;
    }
    return !tu_jpeg_lacks_bits(in);
}

/* The bytes from the first marker that ends a file or starts one; empty if there is none. */
static tu_bytes from_boundary(tu_bytes tail)
{
    for (size_t at = 0; at + 1 < tail.size; at++) {
        const unsigned char code = tail.data[at + 1];
        if (tail.data[at] == 0xFF && (code == JPEG_EOI || code == START_MARKER))
            return tu_bytes_from(tail, at);
    }
    return tu_bytes_from(tail, tail.size);
}

static size_t count_zeros(tu_bytes bytes)
{
    size_t count = 0;
    while (count < bytes.size && bytes.data[count] == 0)
        count++;
    return count;
}

bool tu_jpeg_check_tail(j_decompress_ptr in, tu_bytes scan, tu_bytes tail)
{
    const size_t zeros = count_zeros(tail);
    const bool has_end = from_boundary(tail).size > 0;
    /* Zeros where a download has stopped can be decoded too. The header is longer than this. */
    if (!has_end && count_zeros((tu_bytes){tail.data - READ_AHEAD, READ_AHEAD}) == READ_AHEAD)
        return tu_fail("unreadable JPEG: " TU_JPEG_CUT_SHORT);
    const tu_bytes rest = tu_bytes_from(tail, zeros);
    const bool is_at_marker = rest.size > 1 && rest.data[0] == 0xFF && rest.data[1] != 0;
    if (has_end && is_at_marker)
        return true;
    if (in->arith_code) /* Its last pixels depend on what follows. */
        return tu_fail("unreadable JPEG: %s",
                       has_end ? "bytes follow its arithmetic coding" : TU_JPEG_CUT_SHORT);
    if (scan.size == 0)
        return rest.size <= 1 || is_at_marker ||
               tu_fail("unreadable JPEG: bytes are left after its last scan, which may be damaged; "
                       "if it looks right, jpegtran rewrites it without them");
    in->src->next_input_byte = scan.data;
    in->src->bytes_in_buffer = scan.size;
    tu_huffman *huffman = tu_huffman_new(in, (tu_range){0});
    return huffman && (tu_huffman_is_whole(huffman) ||
                       tu_fail("unreadable JPEG: %s",
                               has_end ? "its scan is damaged, and goes on past the last pixel"
                                       : TU_JPEG_CUT_SHORT));
}

bool tu_jpeg_check_piped(tu_bytes tail)
{
    const tu_bytes rest = from_boundary(tail);
    return rest.size > 0 || rest.data[-1] != 0xFF || tu_fail("unreadable JPEG: " TU_JPEG_CUT_SHORT);
}
