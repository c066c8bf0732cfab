/* JSON and JSON lines. Each record's extent is found first and then parsed by itself, so memory
 * holds one record, and a bad one does not take its neighbours with it. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/bytes.h"
#include "format/formats.h"
#include "format/json_text.h"
#include "format/reader.h"
#include "format/unicode.h"

typedef enum { TOP_LEVEL, BEFORE_ITEM, AFTER_ITEM } list_place;

typedef struct {
    tu_object object;
    int64_t line;
    list_place place; /* In a top-level list of records. */
    bool has_lines;   /* The last record was on one line. */
} json_reader;

/* The search for a value's end. */
typedef struct {
    size_t size;
    int64_t depth;
    int64_t lines;
    unsigned char last; /* Outside strings, and not a space. */
    bool in_string;
    bool is_escaped;
} extent;

/* A title such as [mm] does not make a table JSON. */
static bool matches(tu_bytes head)
{
    char start[8] = "";
    size_t length = 0;
    const bool is_marked = tu_is_utf16(head) || tu_starts_with(head, "\xEF\xBB\xBF", 3);
    for (size_t i = 0; i < head.size && length + 1 < sizeof start; i++) {
        const unsigned char byte = head.data[i];
        if (!isspace(byte) && !(is_marked && (byte == 0 || byte >= 0x80)))
            start[length++] = (char)byte;
    }
    static const char *const words[] = {"[true", "[false", "[null", "[NaN", "[Infini"};
    for (size_t i = 0; i < TU_COUNT(words); i++) {
        if (strncmp(start, words[i], strlen(words[i])) == 0)
            return true;
    }
    return start[0] == '{' || (start[0] == '[' && strchr("[]{\"-0123456789", start[1]));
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

/* Takes one more byte, and tells whether it ends the value. A line break ends one that cannot go
 * on: an open string, or something that is no list or object. */
static bool take_byte(extent *value, unsigned char byte)
{
    value->size++;
    value->lines += byte == '\n';
    if (value->in_string) {
        value->in_string = value->is_escaped || byte != '"';
        value->is_escaped = !value->is_escaped && byte == '\\';
        return byte == '\n';
    }
    value->in_string = byte == '"';
    if (byte > ' ')
        value->last = byte;
    if (byte == '{' || byte == '[')
        value->depth++;
    if (byte == '}' || byte == ']')
        return --value->depth <= 0;
    return byte == '\n' && value->depth == 0;
}

static bool find_end(const json_reader *self, tu_input *input, extent *value, tu_bytes *text)
{
    for (;;) {
        if (!tu_input_peek(input, value->size + 1, text))
            return false;
        if (text->size == value->size)
            return value->depth == 0 || tu_input_cut_short(input);
        while (value->size < text->size) {
            const unsigned char *at = text->data + value->size;
            /* An object that starts a line, where none can continue this value, is the next. */
            if (*at == '{' && value->lines > 0 && at[-1] == '\n' &&
                (self->has_lines || !strchr(":[,", value->last)))
                return true;
            if (take_byte(value, *at))
                return true;
        }
    }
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
    if ((!reader->state && !start_reading(reader)) ||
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
    text.size = value.size;
    *record = tu_json_parse(text);
    tu_input_advance(reader->input, value.size);
    self->line += value.lines;
    if (*record)
        self->has_lines = value.lines == 0 && self->place == TOP_LEVEL;
    if (self->place == BEFORE_ITEM)
        self->place = AFTER_ITEM;
    reader->can_resume = true;
    return *record || tu_fail_in("line %" PRId64, line);
}

const tu_format tu_json_format = {
    .names = "json|jsonl",
    .matches = matches,
    .read = read_record,
    .write = tu_json_write,
    .holds_all_fields = true,
    .holds_many = true,
};
