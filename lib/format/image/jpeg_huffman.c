/* ITU-T T.81, annexes C and F.2. Stuffed bytes are taken out beforehand, so that reading bits needs
 * no tests, and one look-up tells all about a coefficient. */
#include "format/image/jpeg_huffman.h"

#include <string.h>

#include "core/scope.h"

enum {
    LOOKUP_BITS = 10, /* For a shorter code and the sign that follows. */
    LONGEST_CODE = 16,
    LAST = DCTSIZE2 - 1,
    /* Steps that are beyond any block. */
    END_OF_BLOCK = 64,
    NOT_IN_TABLE = 128,
    SURE_FILLING = 4, /* Units seldom start with so many ones. */
    /* How far a damaged unit may read past the data before that is noticed. */
    OVERRUN = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 16,
};

/* A code and the bits of the value that follow it. */
typedef struct {
    uint8_t length; /* Of both. */
    uint8_t step;   /* Along the zigzag. */
    uint16_t bias;  /* Turns all those bits, as a number, into the value modulo 2^16. */
} symbol;

typedef struct {
    symbol short_codes[1 << LOOKUP_BITS];
    const JHUFF_TBL *given; /* NULL until it has been built. */
    unsigned first_long_code;
    unsigned short_count;
} table;

typedef struct {
    uint64_t bits; /* The next ones, from the top. */
    unsigned count;
    const unsigned char *next;
} bit_reader;

typedef struct {
    const table *dc;
    const table *ac;
    int component;
} block_kind;

struct tu_huffman {
    j_decompress_ptr in;
    bit_reader reader;
    unsigned char *end; /* Of the present restart interval's bytes. */
    int64_t left_in_interval;
    int64_t left_in_scan;
    int64_t intervals;
    int64_t column;
    tu_range wanted; /* Columns of units. */
    int predictions[MAX_COMPS_IN_SCAN];
    block_kind kinds[D_MAX_BLOCKS_IN_MCU];
    table dc_tables[NUM_HUFF_TBLS];
    table ac_tables[NUM_HUFF_TBLS];
};

/* A value whose first bit is 0 is negative. */
static symbol describe(unsigned code, unsigned code_length, unsigned meaning, bool first_bit)
{
    const unsigned zeros = meaning >> 4;
    const unsigned size = meaning & 0xF;
    return (symbol){(uint8_t)(code_length + size),
                    (uint8_t)(size == 0 && zeros < 15 ? END_OF_BLOCK : zeros + 1),
                    (uint16_t)((first_bit ? 0 : 1 - (1U << size)) - (code << size))};
}

/* libjpeg has checked that the codes fit their lengths. */
static const table *build(table *self, const JHUFF_TBL *given)
{
    if (self->given)
        return self;
    self->given = given;
    symbol *next = self->short_codes;
    unsigned code = 0;
    for (unsigned length = 1; length < LOOKUP_BITS; length++, code *= 2) {
        for (unsigned i = 0; i < given->bits[length]; i++, code++, self->short_count++) {
            for (int bit = 0; bit < 2; bit++) {
                const symbol found = describe(code, length, given->huffval[self->short_count], bit);
                for (unsigned copies = 1U << (LOOKUP_BITS - 1 - length); copies > 0; copies--)
                    *next++ = found;
            }
        }
    }
    self->first_long_code = code;
    while (next < self->short_codes + TU_COUNT(self->short_codes))
        *next++ = (symbol){.step = NOT_IN_TABLE};
    return self;
}

/* Of length 0 if the bits start no code. */
static symbol find_long_code(const table *self, uint64_t bits)
{
    unsigned first = self->first_long_code;
    unsigned index = self->short_count;
    for (unsigned length = LOOKUP_BITS; length <= LONGEST_CODE; length++) {
        const unsigned count = self->given->bits[length];
        const unsigned code = (unsigned)(bits >> (64 - length));
        if (code - first < count)
            return describe(code, length, self->given->huffval[index + code - first],
                            bits << length >> 63);
        index += count;
        first = (first + count) * 2;
    }
    return (symbol){.step = NOT_IN_TABLE};
}

/* Leaves at least 56 bits, which is two symbols with short codes. */
static inline void refill(bit_reader *reader)
{
    uint64_t word = 0;
    memcpy(&word, reader->next, sizeof word);
    reader->bits |= __builtin_bswap64(word) >> reader->count;
    reader->next += (63 - reader->count) / 8;
    reader->count |= 56;
}

static inline symbol look_up(const table *codes, const bit_reader *reader)
{
    return codes->short_codes[reader->bits >> (64 - LOOKUP_BITS)];
}

static inline JCOEF take_value(bit_reader *reader, symbol found)
{
    const uint64_t taken = reader->bits >> (-found.length & 63);
    reader->bits <<= found.length;
    reader->count -= found.length;
    return (JCOEF)(taken + found.bias);
}

static const uint8_t zigzag[DCTSIZE2] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Takes the symbol, and tells so, if it stays before the block's last place. */
ALWAYS_INLINE bool take_inner(bit_reader *reader, symbol found, unsigned *place, JCOEF *block)
{
    if (*place + found.step >= LAST)
        return false;
    *place += found.step;
    const JCOEF value = take_value(reader, found);
    if (block)
        block[zigzag[*place]] = value;
    return true;
}

ALWAYS_INLINE bool decode_ac(bit_reader *reader, const table *codes, JCOEF *block)
{
    for (unsigned place = 0;;) {
        symbol found;
        do {
            refill(reader);
            found = look_up(codes, reader);
        } while (take_inner(reader, found, &place, block) &&
                 take_inner(reader, found = look_up(codes, reader), &place, block));
        if (found.step == NOT_IN_TABLE) {
            refill(reader);
            found = find_long_code(codes, reader->bits);
            if (take_inner(reader, found, &place, block))
                continue;
        }
        const JCOEF value = take_value(reader, found);
        if (found.step == END_OF_BLOCK)
            return true;
        if (block)
            block[LAST] = value;
        return place + found.step == LAST;
    }
}

ALWAYS_INLINE bool decode_unit(tu_huffman *self, JBLOCKROW *blocks, bool keeps)
{
    bit_reader reader = self->reader;
    for (int i = 0; i < self->in->blocks_in_MCU; i++) {
        const block_kind *kind = &self->kinds[i];
        refill(&reader);
        symbol found = look_up(kind->dc, &reader);
        if (found.length == 0)
            found = find_long_code(kind->dc, reader.bits);
        const int dc = self->predictions[kind->component] += take_value(&reader, found);
        if (found.length == 0 || dc != (JCOEF)dc)
            return false;
        if (keeps)
            blocks[i][0][0] = (JCOEF)dc;
        if (!decode_ac(&reader, kind->ac, keeps ? blocks[i][0] : NULL))
            return false;
    }
    self->reader = reader;
    return true;
}

/* Copies the bytes up to the next marker or the end, without the zero that follows each 0xFF. */
static void unstuff(tu_huffman *self)
{
    struct jpeg_source_mgr *source = self->in->src;
    const unsigned char *from = source->next_input_byte;
    const unsigned char *end = from + source->bytes_in_buffer;
    self->reader = (bit_reader){.next = self->end};
    for (;; from += 2) {
        const unsigned char *mark = memchr(from, 0xFF, (size_t)(end - from));
        mark = mark ? mark : end;
        self->end = mempcpy(self->end, from, (size_t)(mark - from));
        from = mark;
        if (end - mark < 2 || mark[1] != 0)
            break;
        *self->end++ = 0xFF;
    }
    while (end - from > 2 && from[1] == 0xFF) /* These may fill the way to a marker. */
        from++;
    source->next_input_byte = from;
    source->bytes_in_buffer = (size_t)(end - from);
}

static bool start_interval(tu_huffman *self)
{
    struct jpeg_source_mgr *source = self->in->src;
    if (self->intervals > 0) {
        if (source->bytes_in_buffer < 2 ||
            source->next_input_byte[1] != JPEG_RST0 + (self->intervals - 1) % 8)
            return false;
        source->next_input_byte += 2;
        source->bytes_in_buffer -= 2;
    }
    const int64_t units = self->in->restart_interval;
    self->intervals++;
    self->left_in_interval = units > 0 ? tu_min(units, self->left_in_scan) : self->left_in_scan;
    self->left_in_scan -= self->left_in_interval;
    memset(self->predictions, 0, sizeof self->predictions);
    unstuff(self);
    return self->left_in_interval > 0;
}

static int64_t bits_left(const tu_huffman *self)
{
    return (self->end - self->reader.next) * 8 + self->reader.count;
}

bool tu_huffman_decode(tu_huffman *self, JBLOCKROW *blocks)
{
    if (self->left_in_interval == 0 && !start_interval(self))
        return false;
    const bool keeps =
        blocks && self->column >= self->wanted.begin && self->column < self->wanted.end;
    if (++self->column == self->in->MCUs_per_row)
        self->column = 0;
    if (!(keeps ? decode_unit(self, blocks, true) : decode_unit(self, NULL, false)))
        return false;
    return (--self->left_in_interval > 0 || bits_left(self) < 8) && bits_left(self) >= 0;
}

static bool pass_unit(tu_huffman *self)
{
    return decode_unit(self, NULL, false) && bits_left(self) >= 0;
}

/* An encoder fills a scan's last byte with ones. */
static bool is_at_filling(tu_huffman *self)
{
    refill(&self->reader);
    const int64_t count = bits_left(self) % 8;
    return count == 0 || ~self->reader.bits >> (64 - count) == 0;
}

/* After damage, decoding soon falls into step again, but may have counted too many units. It then
 * stops short of others that end just as a scan does. Spare bytes seldom look so. */
bool tu_huffman_is_whole(tu_huffman *self)
{
    while (self->left_in_scan > 0) {
        bool ok = start_interval(self);
        for (; ok && self->left_in_interval > 0; self->left_in_interval--)
            ok = pass_unit(self);
        if (!ok)
            return false;
    }
    if (bits_left(self) < 8)
        return true;
    if (!is_at_filling(self))
        return false;
    if (bits_left(self) % 8 >= SURE_FILLING)
        return true;
    bool goes_on = true;
    while (goes_on && bits_left(self) >= 8)
        goes_on = pass_unit(self);
    return !goes_on || !is_at_filling(self);
}

tu_huffman *tu_huffman_new(j_decompress_ptr in, tu_range columns)
{
    tu_huffman *self = tu_alloc(1, sizeof *self);
    unsigned char *bytes = tu_alloc(in->src->bytes_in_buffer + OVERRUN, 1);
    if (!self || !bytes)
        return NULL;
    self->in = in;
    self->end = bytes;
    self->left_in_scan = (int64_t)in->MCUs_per_row * in->MCU_rows_in_scan;
    const int64_t width = DCTSIZE * (in->comps_in_scan > 1 ? in->max_h_samp_factor : 1);
    self->wanted = (tu_range){columns.begin / width, tu_ceil_div(columns.end, width)};
    for (int i = 0; i < in->blocks_in_MCU; i++) {
        const int component = in->MCU_membership[i];
        const int dc = in->cur_comp_info[component]->dc_tbl_no;
        const int ac = in->cur_comp_info[component]->ac_tbl_no;
        self->kinds[i] =
            (block_kind){build(&self->dc_tables[dc], in->dc_huff_tbl_ptrs[dc]),
                         build(&self->ac_tables[ac], in->ac_huff_tbl_ptrs[ac]), component};
    }
    return self;
}
