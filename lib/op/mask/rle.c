#include "op/mask/rle.h"

#include <inttypes.h>
#include <math.h>

#include "core/text.h"

/* The string spelling has five bits to a character, lowest first, and a flag for "more". From the
 * fourth on, a run is written as its difference from the one two before. */
enum { DIGIT_BITS = 5, DIGIT_SIGN = 16, DIGIT_MORE = 32, FIRST_DIGIT = '0', MOST_DIGITS = 7 };

bool tu_rle_check_size(int64_t height, int64_t width)
{
    if (height < 0 || width < 0 || height > INT32_MAX || width > INT32_MAX ||
        height * width > UINT32_MAX)
        return tu_fail("a run-length mask cannot be %" PRId64 " by %" PRId64, height, width);
    return true;
}

bool tu_rle_from_runs(const uint32_t *runs, size_t count, int64_t height, int64_t width,
                      tu_rle *mask)
{
    if (!tu_rle_check_size(height, width))
        return false;
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += runs[i];
    if (total != height * width)
        return tu_fail("the runs of a mask of %" PRId64 " by %" PRId64 " cover %" PRId64 " pixels",
                       height, width, total);
    *mask = (tu_rle){height, width, runs, count};
    return true;
}

static bool read_number(tu_bytes text, size_t *at, int64_t *number)
{
    *number = 0;
    for (int digits = 0; digits < MOST_DIGITS && *at < text.size; digits++) {
        const int digit = text.data[(*at)++] - FIRST_DIGIT;
        if (digit < 0 || digit >= 2 * DIGIT_MORE)
            return false;
        const int64_t unit = (int64_t)1 << (DIGIT_BITS * digits);
        *number += (digit % DIGIT_MORE) * unit;
        if (!(digit & DIGIT_MORE)) {
            *number -= digit & DIGIT_SIGN ? DIGIT_MORE * unit : 0;
            return true;
        }
    }
    return false;
}

bool tu_rle_from_string(tu_bytes text, int64_t height, int64_t width, tu_rle *mask)
{
    uint32_t *runs = tu_alloc(text.size + 1, sizeof *runs);
    if (!runs)
        return false;
    size_t count = 0;
    int64_t recent[2] = {0, 0};
    for (size_t at = 0; at < text.size; count++) {
        int64_t run = 0;
        const int digit = text.data[at] - FIRST_DIGIT;
        bool is_number = digit >= 0 && digit < DIGIT_MORE;
        /* Most differences have one digit. */
        if (is_number) {
            run = (digit ^ DIGIT_SIGN) - DIGIT_SIGN;
            at++;
        } else {
            is_number = read_number(text, &at, &run);
        }
        run += count > 2 ? recent[0] : 0;
        if (!is_number || run < 0 || run > UINT32_MAX)
            return tu_fail("the counts of a mask are damaged at character %zu", at);
        runs[count] = (uint32_t)run;
        recent[0] = recent[1];
        recent[1] = run;
    }
    return tu_rle_from_runs(runs, count, height, width, mask);
}

const char *tu_rle_to_string(const tu_rle *mask)
{
    char *text = tu_alloc(mask->count + 1, MOST_DIGITS);
    char *end = text;
    for (size_t i = 0; text && i < mask->count; i++) {
        int64_t rest = (int64_t)mask->runs[i] - (i > 2 ? mask->runs[i - 2] : 0);
        for (bool more = true; more;) {
            more = rest < -DIGIT_SIGN || rest >= DIGIT_SIGN;
            const int64_t higher = tu_floor_div(rest, DIGIT_MORE);
            *end++ = (char)(FIRST_DIGIT + rest - higher * DIGIT_MORE + (more ? DIGIT_MORE : 0));
            rest = higher;
        }
    }
    return text;
}

bool tu_rle_change_in(tu_rle_changes *changes, tu_range rows, tu_range columns, int64_t height)
{
    for (int64_t x = columns.begin; x < columns.end; x++) {
        if (!tu_rle_change_at(changes, x * height + rows.begin) ||
            !tu_rle_change_at(changes, x * height + rows.end))
            return false;
    }
    return true;
}

/* Leaves those that matter, in order. */
static bool settle_changes(tu_rle_changes *changes, uint64_t total)
{
    TU_SCOPE;
    tu_ranked *items = changes->items;
    if (!tu_sort_ranked(items, (int64_t)changes->count))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < changes->count && items[i].key < total; i++) {
        if (count > 0 && items[count - 1].key == items[i].key)
            count--;
        else
            items[count++] = items[i];
    }
    changes->count = count;
    return true;
}

bool tu_rle_from_changes(tu_rle_changes *changes, int64_t height, int64_t width, tu_rle *mask)
{
    const uint64_t total = (uint64_t)(height * width);
    uint32_t *runs =
        settle_changes(changes, total) ? tu_alloc(changes->count + 1, sizeof *runs) : NULL;
    if (!runs)
        return false;
    uint64_t start = 0;
    for (size_t i = 0; i <= changes->count; i++) {
        const uint64_t end = i < changes->count ? changes->items[i].key : total;
        runs[i] = (uint32_t)(end - start);
        start = end;
    }
    *mask = (tu_rle){height, width, runs, changes->count + 1};
    return true;
}

/* Counts the runs, and stores them too unless `runs` is NULL. */
static size_t scan_dense(const uint8_t *pixels, int64_t height, int64_t width, uint32_t *runs)
{
    size_t count = 0;
    uint32_t length = 0;
    for (int64_t x = 0; x < width; x++) {
        for (int64_t y = 0; y < height; y++, length++) {
            if ((pixels[y * width + x] != 0) == count % 2)
                continue;
            if (runs)
                runs[count] = length;
            count++;
            length = 0;
        }
    }
    if (runs)
        runs[count] = length;
    return count + 1;
}

bool tu_rle_from_dense(const uint8_t *pixels, int64_t height, int64_t width, tu_rle *mask)
{
    if (!tu_rle_check_size(height, width))
        return false;
    uint32_t *runs = tu_alloc(scan_dense(pixels, height, width, NULL), sizeof *runs);
    if (runs)
        *mask = (tu_rle){height, width, runs, scan_dense(pixels, height, width, runs)};
    return runs;
}

void tu_rle_paint(const tu_rle *mask, uint8_t *pixels)
{
    int64_t start = 0;
    for (size_t i = 0; i < mask->count; start += mask->runs[i++]) {
        if (i % 2 == 0 || mask->runs[i] == 0)
            continue;
        int64_t x = start / mask->height;
        int64_t y = start % mask->height;
        for (uint32_t left = mask->runs[i]; left > 0; left--) {
            pixels[y * mask->width + x] = 1;
            if (++y == mask->height) {
                y = 0;
                x++;
            }
        }
    }
}

/* Walks a mask's foreground runs. */
typedef struct {
    const tu_rle *mask;
    size_t next;
    tu_range run;
} walker;

static bool advance(walker *walk)
{
    if (walk->next + 1 >= walk->mask->count)
        return false;
    walk->run.begin = walk->run.end + walk->mask->runs[walk->next];
    walk->run.end = walk->run.begin + walk->mask->runs[walk->next + 1];
    walk->next += 2;
    return true;
}

bool tu_rle_merge(const tu_rle *a, const tu_rle *b, tu_rle *merged)
{
    uint32_t *runs = tu_alloc(a->count + b->count + 1, sizeof *runs);
    if (!runs)
        return false;
    walker walks[2] = {{.mask = a}, {.mask = b}};
    bool has_run[2] = {advance(&walks[0]), advance(&walks[1])};
    size_t count = 0;
    int64_t done = 0;
    while (has_run[0] || has_run[1]) {
        const int first = !has_run[0] || (has_run[1] && walks[1].run.begin < walks[0].run.begin);
        const tu_range run = walks[first].run;
        has_run[first] = advance(&walks[first]);
        if (run.end <= tu_max(done, run.begin))
            continue;
        if (count == 0 || run.begin > done) {
            runs[count] = (uint32_t)(run.begin - done);
            count += 2;
            done = run.begin;
        }
        runs[count - 1] += (uint32_t)(run.end - done);
        done = run.end;
    }
    if (count == 0 || done < a->height * a->width)
        runs[count++] = (uint32_t)(a->height * a->width - done);
    *merged = (tu_rle){a->height, a->width, runs, count};
    return true;
}

static tu_range centres_between(double low, double high, int64_t length)
{
    const int64_t begin = (int64_t)fmin(fmax(ceil(low - 0.5), 0), (double)length);
    return (tu_range){begin, (int64_t)fmin(fmax(ceil(high - 0.5), (double)begin), (double)length)};
}

/* Adds the changes of what is foreground in both. */
static bool change_in_both(tu_rle_changes *changes, const tu_rle *a, const tu_rle *b)
{
    walker one = {.mask = a};
    walker other = {.mask = b};
    for (bool more = advance(&one) && advance(&other); more;) {
        const tu_range both = {tu_max(one.run.begin, other.run.begin),
                               tu_min(one.run.end, other.run.end)};
        if (both.begin < both.end &&
            !(tu_rle_change_at(changes, both.begin) && tu_rle_change_at(changes, both.end)))
            return false;
        more = advance(one.run.end < other.run.end ? &one : &other);
    }
    return true;
}

bool tu_rle_cut(tu_rle *mask, const double box[4], bool keeps_inside)
{
    const int64_t height = mask->height;
    tu_rle_changes changes = {0};
    tu_rle kept;
    bool ok = (keeps_inside || tu_rle_change_at(&changes, 0)) &&
              tu_rle_change_in(&changes, centres_between(box[1], box[3], height),
                               centres_between(box[0], box[2], mask->width), height) &&
              tu_rle_from_changes(&changes, height, mask->width, &kept);
    changes.count = 0;
    ok = ok && change_in_both(&changes, mask, &kept) &&
         tu_rle_from_changes(&changes, height, mask->width, mask);
    tu_array_free_items(&changes.items);
    return ok;
}

int64_t tu_rle_area(const tu_rle *mask)
{
    int64_t area = 0;
    for (size_t i = 1; i < mask->count; i += 2)
        area += mask->runs[i];
    return area;
}

int64_t tu_rle_intersection(const tu_rle *a, const tu_rle *b)
{
    walker one = {.mask = a};
    walker other = {.mask = b};
    int64_t shared = 0;
    for (bool more = advance(&one) && advance(&other); more;) {
        shared +=
            tu_max(0, tu_min(one.run.end, other.run.end) - tu_max(one.run.begin, other.run.begin));
        more = advance(one.run.end < other.run.end ? &one : &other);
    }
    return shared;
}

void tu_rle_bounds(const tu_rle *mask, double box[4])
{
    tu_range columns = {mask->width, 0};
    tu_range rows = {mask->height, 0};
    for (walker walk = {.mask = mask}; advance(&walk);) {
        if (walk.run.begin == walk.run.end)
            continue;
        /* Most runs are in the column after the last one's, which spares a division. */
        int64_t x = columns.end;
        if ((uint64_t)(walk.run.begin - x * mask->height) >= (uint64_t)mask->height)
            x = walk.run.begin / mask->height;
        const tu_range own = {walk.run.begin - x * mask->height, walk.run.end - x * mask->height};
        const bool wraps = own.end > mask->height;
        columns.begin = tu_min(columns.begin, x);
        columns.end = wraps ? tu_ceil_div(walk.run.end, mask->height) : x + 1;
        rows.begin = wraps ? 0 : tu_min(rows.begin, own.begin);
        rows.end = wraps ? mask->height : tu_max(rows.end, own.end);
    }
    if (columns.end == 0)
        columns = rows = (tu_range){0, 0};
    box[0] = (double)columns.begin;
    box[1] = (double)rows.begin;
    box[2] = (double)(columns.end - columns.begin);
    box[3] = (double)(rows.end - rows.begin);
}
