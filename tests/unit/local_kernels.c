/* The kernels of local filters at each instruction set against the portable ones. */
#include <string.h>

#include "check.h"
#include "core/random.h"
#include "core/util.h"
#include "kernel/local.h"
#include "kernel/ranks.h"

enum { MOST = 300, ROWS = 13, PITCH = 400, ROUNDS = 200 };

/* Whole blocks are compared, which shows a write past the end. */
typedef struct {
    _Alignas(64) uint64_t words[ROWS * PITCH];
} block;

static block input, wanted, got, scratch;
static tu_random draws;

static int64_t from_one_to(int64_t most)
{
    return 1 + tu_random_below(&draws, most);
}

static void check_same(size_t size)
{
    CHECK(memcmp(&wanted, &got, size) == 0);
    got = wanted = (block){0};
}

static void list_rows(block *data, size_t item_size, void **rows)
{
    for (size_t row = 0; row < ROWS; row++)
        rows[row] = (char *)data + (row * PITCH + row % 3) * item_size;
}

static void check_fold(tu_row_fold *fast, tu_row_fold *portable, size_t item_size)
{
    void *rows[ROWS];
    list_rows(&input, item_size, rows);
    const int64_t row_count = from_one_to(ROWS);
    const int64_t count = from_one_to(MOST);
    fast((const void **)rows, row_count, &got, count);
    portable((const void **)rows, row_count, &wanted, count);
    check_same(sizeof got);
}

/* Small whole numbers, whose sums are exact with and without fused products. */
static void check_reals(const tu_local_reals *fast, const tu_local_reals *portable, size_t size)
{
    for (size_t i = 0; i < TU_COUNT(input.words); i++) {
        const double value = (double)from_one_to(99) - 50;
        memcpy((char *)&input + i * size, size == 4 ? (void *)&(float){(float)value} : &value,
               size);
    }
    check_fold(fast->sum, portable->sum, size);
    const int64_t taps = from_one_to(7);
    const int64_t out_count = from_one_to(7);
    const int64_t count = from_one_to(MOST);
    for (int side = 0; side < 2; side++) {
        const tu_local_reals *own = side ? fast : portable;
        void *rows[ROWS];
        void *outs[ROWS];
        list_rows(&input, size, rows);
        list_rows(side ? &got : &wanted, size, outs);
        own->weigh_rows((const void **)rows, &input, taps, outs, out_count, count);
        own->weigh_line(rows[1], out_count, &input, taps, outs[ROWS - 1], count);
        own->divide(outs[0], 7, count);
    }
    check_same(sizeof got);
}

static void check_networks(const tu_local_keys *fast, const tu_local_keys *portable, size_t size)
{
    const int64_t count = from_one_to(MOST);
    const int64_t step = from_one_to(4);
    for (int side = 3; side <= 5; side += 2) {
        fast->square_median(&input, side, PITCH, step, &got, count, &scratch);
        portable->square_median(&input, side, PITCH, step, &wanted, count, &scratch);
        check_same((size_t)count * size);
    }
    const tu_comparator pairs[] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}};
    const tu_selection network = {(int64_t[]){0, step, PITCH, PITCH + 1}, 4, pairs, 5, step - 1};
    fast->select(&network, &input, &got, count, &scratch);
    portable->select(&network, &input, &wanted, count, &scratch);
    check_same((size_t)count * size);
}

static void check_keys(const tu_local_keys *fast, const tu_local_keys *portable, size_t size)
{
    for (size_t i = 0; i < TU_COUNT(input.words); i++)
        input.words[i] = tu_random_bits(&draws);
    check_fold(fast->least, portable->least, size);
    check_fold(fast->greatest, portable->greatest, size);
    check_networks(fast, portable, size);
    const int64_t count = from_one_to(MOST);
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    const tu_key_coding coding = {sign, size > 1 && count % 3 ? sign - sign / 32 : 0, count % 2};
    CHECK(fast->encode(&coding, &input, &got, count) ==
          portable->encode(&coding, &input, &wanted, count));
    check_same(sizeof got);
    fast->decode(&coding, &input, &got, count);
    portable->decode(&coding, &input, &wanted, count);
    CHECK(fast->subtract(count % 2, &input.words[PITCH], &got, count) ==
          portable->subtract(count % 2, &input.words[PITCH], &wanted, count));
    check_same(sizeof got);
}

/* A window of three rows, after its first step. */
static void check_counting(const tu_ranks_kernels *fast)
{
    const int64_t count = from_one_to(60);
    const int64_t side = from_one_to(count);
    const int32_t rank = (int32_t)from_one_to(3 * side) - 1;
    const uint8_t *bytes = (const uint8_t *)&input;
    for (int level = 0; level < 2; level++) {
        const tu_ranks_kernels *own = level ? fast : &tu_ranks_portable;
        tu_digit_counts *counts = (tu_digit_counts *)(level ? &got : &wanted);
        const tu_byte_columns columns = {counts, counts + count, count, count};
        for (int row = 0; row < 4; row++)
            own->count_row(&columns, bytes + row * PITCH, row == 3 ? bytes : NULL, 2);
        own->find_bytes(&columns, side, rank, (uint8_t *)(counts + 17 * count), 2);
    }
    check_same(sizeof got);
}

enum { SIDE = 16, CELLS = SIDE * SIDE * SIDE, WINDOW = 5, WIDTH = SIDE - WINDOW + 1 };

typedef struct {
    int16_t pivots[WIDTH + TU_RANK_SLACK];
    int32_t below[WIDTH + TU_RANK_SLACK];
    uint32_t found[WIDTH];
} answers;

/* A cube whose cells are in a random order. */
static void check_ranks(const tu_ranks_kernels *fast, bool is_ball, bool is_flat)
{
    static uint32_t places[CELLS];
    for (uint32_t i = 0; i < CELLS; i++) {
        const int64_t other = from_one_to(i + 1) - 1;
        places[i] = places[other];
        places[other] = i / (SIDE * SIDE) << 10 | i / SIDE % SIDE << 5 | i % SIDE;
    }
    const tu_ranked_cells cells = {places,
                                   CELLS / TU_RANK_RUN,
                                   (int32_t)from_one_to(20),
                                   {10, 5, 0},
                                   0x4210,
                                   (WINDOW - 1) * 0x421,
                                   is_ball,
                                   {is_flat ? 0 : .19F, .19F, .19F}};
    const tu_window_faces faces = {(int32_t[]){0, 7, 90}, (int32_t[]){3, 50, 51}, 3};
    answers both[2] = {0};
    for (int side = 0; side < 2; side++) {
        const tu_ranks_kernels *own = side ? fast : &tu_ranks_portable;
        const tu_rank_guesses guesses = {both[side].pivots, both[side].below};
        for (int i = 0; i < WIDTH; i++)
            guesses.pivots[i] = INT16_MIN;
        own->search(&cells, 0x420, guesses, both[side].found, WIDTH);
        own->search(&cells, 0x420, guesses, both[side].found, WIDTH);
        own->recount((const int16_t *)&input, &faces, guesses, WIDTH);
    }
    CHECK(memcmp(both[0].found, both[1].found, sizeof both[0].found) == 0);
    CHECK(memcmp(both[0].below, both[1].below, WIDTH * sizeof(int32_t)) == 0);
}

int main(void)
{
    for (tu_cpu level = 0; level <= tu_cpu_level(); level++) {
        const tu_local_kernels *fast = tu_local_kernel_at(level);
        for (int round = 0; round < ROUNDS; round++) {
            check_reals(fast->reals[round % 2], tu_local_portable.reals[round % 2],
                        4U << round % 2);
            check_keys(fast->keys[round % 4], tu_local_portable.keys[round % 4], 1U << round % 4);
            check_counting(tu_ranks_kernel_at(level));
            for (size_t i = 0; i < MOST; i++)
                memcpy((int16_t *)&input + i, &(int16_t){(int16_t)(INT16_MIN + from_one_to(99))},
                       2);
            check_ranks(tu_ranks_kernel_at(level), round % 3 > 0, round % 3 > 1);
        }
    }
    return 0;
}
