/* JSON and JSON lines. Each record's extent is found first and then parsed by itself, so memory
 * holds one record, and a bad one does not take its neighbours with it. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/reader.h"
#include "format/registry.h"
#include "format/text/json_text.h"
#include "io/bytes.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"

typedef enum { TOP_LEVEL, BEFORE_ITEM, AFTER_ITEM } list_place;

typedef struct {
    tu_object object;
    int64_t line;
    list_place place; /* In a top-level list of records. */
    bool has_lines;   /* The last record was on one line. */
    bool is_lost;     /* The last value was bad, and its brackets do not show where it ends. */
    int awaited;      /* Then the first byte of the line at which to go on, or 0 for any. */
} json_reader;

/* The search for a value's end. */
typedef struct {
    tu_json_extent seen;
    bool is_cut;        /* It is unfinished, and the next value follows. */
    size_t inner_start; /* Of the last later line that starts with a bracket, or 0. */
    int64_t inner_line;
} extent;

/* A title such as [mm] does not make a table JSON. */
static bool matches(tu_bytes head)
{
    TU_SCOPE;
    return tu_json_is_likely(tu_decode_head(head));
}

/* The first byte from `offset` on that is not a space, or EOF. */
static bool peek_past_spaces(tu_input *input, size_t *offset, int *byte)
{
    for (;; ++*offset) {
        tu_bytes ahead;
        if (!tu_input_peek(input, *offset + 1, &ahead))
            return false;
        *byte = *offset < ahead.size ? ahead.data[*offset] : EOF;
        if (!isspace(*byte))
            return true;
    }
}

static bool skip_spaces(json_reader *self, tu_input *input, int *byte)
{
    size_t spaces = 0;
    tu_bytes ahead;
    if (!peek_past_spaces(input, &spaces, byte) || !tu_input_peek(input, spaces, &ahead))
        return false;
    for (size_t i = 0; i < spaces; i++)
        self->line += ahead.data[i] == '\n';
    tu_input_advance(input, spaces);
    return true;
}

/* Passes what is left of a bad value, but never the mark of a failed writer. */
static bool skip_remains(json_reader *self, tu_input *input)
{
    for (bool starts_line = false; self->is_lost; tu_input_advance(input, 1)) {
        tu_bytes ahead;
        if (!tu_input_peek(input, 1, &ahead))
            return false;
        if (ahead.size == 0 || ahead.data[0] == TU_TEXT_MARK ||
            (starts_line && (!self->awaited || ahead.data[0] == self->awaited)))
            break;
        starts_line = ahead.data[0] == '\n';
        self->line += starts_line;
    }
    self->is_lost = false;
    return true;
}

/* Passes the punctuation of a list of records, and gives the next record's first byte or EOF. */
static bool find_start(json_reader *self, tu_input *input, int *byte)
{
    for (;; tu_input_advance(input, 1)) {
        size_t offset = 1;
        int second = EOF;
        if (!skip_spaces(self, input, byte) ||
            (*byte == '[' && !peek_past_spaces(input, &offset, &second)))
            return false;
        if (*byte == EOF)
            return self->place == TOP_LEVEL || tu_input_cut_short(input);
        if (self->place == AFTER_ITEM && *byte != ',' && *byte != ']')
            return tu_fail("line %" PRId64 ": not valid JSON: a comma is missing", self->line);
        if (self->place == AFTER_ITEM)
            self->place = *byte == ',' ? BEFORE_ITEM : TOP_LEVEL;
        else if (self->place == TOP_LEVEL && second == '{')
            self->place = BEFORE_ITEM;
        else
            return true;
    }
}

static bool is_opener(unsigned char byte)
{
    return byte == '{' || byte == '[';
}

/* Whether its first line is a bracket alone. */
static bool is_pretty(const unsigned char *text, size_t size)
{
    return size > 1 && is_opener(text[0]) && (text[1] == '\n' || text[1] == '\r');
}

/* For a value that cannot go on. If its last line is a whole value, that is the next record, which
 * an unfinished line has swallowed: the value is then cut before it. */
static bool give_back_line(const json_reader *self, extent *value, const unsigned char *text)
{
    if (value->inner_start == 0 || self->place != TOP_LEVEL ||
        (!self->has_lines && is_pretty(text, value->seen.size)))
        return false;
    tu_json_extent inner = {0};
    tu_json_skim(&inner,
                 (tu_bytes){text + value->inner_start, value->seen.size - value->inner_start});
    size_t at = value->inner_start + inner.size;
    while (at < value->seen.size && isspace(text[at]))
        at++;
    if (inner.depth != 0 || inner.lines > 0 || at < value->seen.size)
        return false;
    value->seen.size = value->inner_start;
    value->seen.lines = value->inner_line;
    return true;
}

/* At a bracket that starts a line: whether it cannot continue this value, and so is the next. */
static bool meets_next(const json_reader *self, extent *value, const unsigned char *text)
{
    const bool is_object = text[value->seen.size] == '{';
    const bool is_misplaced = !value->seen.awaits_value;
    if ((is_misplaced && give_back_line(self, value, text)) ||
        (is_object && (self->has_lines || is_misplaced)))
        return true;
    value->inner_start = value->seen.size;
    value->inner_line = value->seen.lines;
    return false;
}

/* A last line that is a list may be a row of the value, unless records are known to be lines. */
static bool meets_end(const json_reader *self, tu_input *input, extent *value,
                      const unsigned char *text)
{
    if (value->seen.depth == 0)
        return true;
    value->is_cut =
        (self->has_lines || text[value->inner_start] == '{') && give_back_line(self, value, text);
    return value->is_cut || tu_input_cut_short(input);
}

static bool find_end(const json_reader *self, tu_input *input, extent *value, tu_bytes *text)
{
    for (;;) {
        if (!tu_input_peek(input, value->seen.size + 1, text))
            return false;
        if (text->size == value->seen.size)
            return meets_end(self, input, value, text->data);
        const unsigned char *at = text->data + value->seen.size;
        value->is_cut = value->seen.lines > 0 && at[-1] == '\n' && is_opener(*at) &&
                        meets_next(self, value, text->data);
        if (value->is_cut || tu_json_skim(&value->seen, *text))
            return true;
    }
}

/* After a bad value that its own bracket does not close, the rest of the line is no record, and
 * neither are the inner lines of one that was printed on several. Returns how much to pass now. */
static size_t plan_recovery(json_reader *self, const extent *value, const unsigned char *text)
{
    const unsigned char end = text[value->seen.size - 1];
    const bool is_closed = (text[0] == '{' && end == '}') || (text[0] == '[' && end == ']');
    if (self->place != TOP_LEVEL || value->is_cut || is_closed)
        return value->seen.size;
    const bool ends_line = end == '\n';
    self->is_lost = true;
    self->awaited = is_opener(text[0]) && value->seen.lines > ends_line ? text[0] : 0;
    self->line -= ends_line; /* The line break is left for skip_remains. */
    return value->seen.size - ends_line;
}

static bool start_reading(tu_reader *reader)
{
    json_reader *self = tu_object_new(sizeof *self, NULL);
    tu_input *input = self ? tu_retain(tu_utf8_input(reader->input)) : NULL;
    if (!input)
        return false;
    self->line = 1;
    reader->state = tu_retain(self);
    tu_release(reader->input);
    reader->input = input;
    return true;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    int first = EOF;
    if ((!reader->state && !start_reading(reader)) || !skip_remains(reader->state, reader->input) ||
        !find_start(reader->state, reader->input, &first))
        return false;
    if (first == EOF)
        return true;
    json_reader *self = reader->state;
    const int64_t line = self->line;
    extent value = {0};
    tu_bytes text;
    if (!find_end(self, reader->input, &value, &text))
        return tu_fail_in("line %" PRId64, line);
    text.size = value.seen.size;
    *record = tu_json_parse_member(text, reader->member);
    tu_input_advance(reader->input,
                     *record ? value.seen.size : plan_recovery(self, &value, text.data));
    self->line += value.seen.lines;
    if (*record)
        self->has_lines = value.seen.lines == 0 && self->place == TOP_LEVEL;
    if (self->place == BEFORE_ITEM)
        self->place = AFTER_ITEM;
    reader->can_resume = true;
    return *record || tu_fail_in("line %" PRId64, line);
}

const tu_format tu_json_format = {
    .names = "json|jsonl",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = tu_json_write,
    .holds_all_fields = true,
    .holds_many = true,
};
