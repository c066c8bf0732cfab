#include "sink/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/element.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/atomic_file.h"

struct tu_journal {
    tu_object object;
    const char *path;
    int fd;
    const tu_format *format;
    const char *separator; /* If not NULL it is a table, whatever the format. */
    bool is_empty;
};

static void destroy(void *object)
{
    const tu_journal *journal = object;
    if (journal->fd >= 0)
        close(journal->fd);
}

static bool choose_format(tu_journal *journal)
{
    const char *dot = strrchr(journal->path, '.');
    const char *extension = dot ? dot + 1 : "";
    if (strcasecmp(extension, "csv") == 0)
        journal->separator = ",";
    if (strcasecmp(extension, "tsv") == 0)
        journal->separator = "\t";
    const tu_format *named = tu_format_named(extension);
    journal->format = named ? named : &tu_stream_format;
    const bool grows = journal->format->holds_many && journal->format->holds_all_fields &&
                       strcasecmp(extension, "gz") != 0;
    return journal->separator || grows ||
           tu_fail_usage("%s cannot grow record by record; use .npys, .jsonl, .csv or .tsv",
                         journal->path);
}

tu_journal *tu_journal_open(const char *path, bool appends)
{
    tu_journal *journal = tu_object_new(sizeof *journal, destroy);
    if (!journal)
        return NULL;
    journal->path = path;
    journal->fd = -1;
    if (!choose_format(journal))
        return NULL;
    const bool truncates = !appends && tu_is_plain_file(path);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (truncates ? O_TRUNC : 0);
    journal->fd = tu_is_standard_output(path) ? dup(STDOUT_FILENO) : open(path, flags, 0666);
    if (journal->fd < 0) {
        tu_fail_writing(path);
        return NULL;
    }
    if (!journal->separator && isatty(journal->fd))
        journal->separator = "\t";
    journal->is_empty = lseek(journal->fd, 0, SEEK_END) <= 0;
    return journal;
}

static bool write_all(const tu_journal *journal, tu_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t written = write(journal->fd, bytes.data + done, bytes.size - done);
        if (written < 0 && errno != EINTR)
            return tu_fail_writing(journal->path);
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool write_row(tu_journal *journal, const tu_record *record)
{
    tu_text *text = tu_text_new();
    const size_t count = record->fields.count;
    for (size_t i = 0; text && journal->is_empty && i < count; i++)
        tu_text_printf(text, "%s%s", record->fields.items[i].name,
                       i + 1 < count ? journal->separator : "\n");
    for (size_t i = 0; text && i < count; i++)
        tu_text_printf(text, "%s%s", tu_number_at(record->fields.items[i].tensor, 0).text,
                       i + 1 < count ? journal->separator : "\n");
    return text && tu_text_string(text) &&
           write_all(journal, (tu_bytes){(unsigned char *)text->data, text->length});
}

static const tu_tensor *encode(const tu_journal *journal, const tu_record *record)
{
    tu_output *spool = tu_output_spool(NULL);
    return spool && journal->format->write(spool, record) ? tu_output_contents(spool) : NULL;
}

/* A record goes out in one write, so that the file always ends between records. */
bool tu_journal_write(tu_journal *journal, const tu_record *record)
{
    TU_SCOPE;
    const tu_tensor *bytes = journal->separator ? NULL : encode(journal, record);
    const bool ok = journal->separator ? write_row(journal, record)
                                       : bytes && write_all(journal, tu_tensor_bytes(bytes));
    journal->is_empty = false;
    return ok;
}

/* The names in a table's header, or those of the first record. */
static bool read_names(const tu_journal *journal, tu_words *names)
{
    if (journal->separator) {
        const tu_tensor *bytes = tu_read_file(journal->path);
        const char *end =
            bytes && bytes->count ? memchr(bytes->data, '\n', (size_t)bytes->count) : NULL;
        const char *header =
            end ? tu_sprintf("%.*s", (int)(end - (char *)bytes->data), (char *)bytes->data) : NULL;
        return header && tu_split(header, *journal->separator, names);
    }
    tu_reader *reader = tu_reader_open(journal->path, NULL);
    tu_record *first = NULL;
    return reader && tu_reader_next(reader, &first) && first &&
           tu_record_select(first, &(tu_words){(const char *[]){"*"}, 1}, names);
}

bool tu_journal_fits(const tu_journal *journal, const tu_record *entry)
{
    TU_SCOPE;
    tu_words names;
    return !tu_is_plain_file(journal->path) || journal->is_empty || !read_names(journal, &names) ||
           names.count == 0 || strcmp(names.items[0], entry->fields.items->name) != 0 ||
           names.count == entry->fields.count;
}

/* The entries of a file: lines, or records of one size. */
typedef struct {
    const unsigned char *data;
    size_t record_size; /* 0 for lines. */
} entries;

static size_t start_of_entry(const entries *file, size_t offset)
{
    if (file->record_size > 0)
        return offset - offset % file->record_size;
    const unsigned char *newline = memrchr(file->data, '\n', offset);
    return newline ? (size_t)(newline + 1 - file->data) : 0;
}

/* That of the entry which ends there; -1 if it has none. */
static int64_t number_before(const entries *file, size_t end)
{
    TU_SCOPE;
    if (end == 0)
        return -1;
    const size_t start = start_of_entry(file, end - 1);
    const char *text = (const char *)file->data + start;
    if (file->record_size == 0) {
        const char *digits = text + strcspn(text, "0123456789\n");
        return *digits == '\n' || !*digits ? -1 : strtoll(digits, NULL, 10);
    }
    const tu_tensor *bytes = tu_tensor_from(TU_U8, TU_SHAPE((int64_t)(end - start)), text);
    const tu_record *record = bytes ? tu_decode_record(bytes) : NULL;
    const tu_tensor *number = record && record->fields.count ? record->fields.items->tensor : NULL;
    return number && number->dtype == TU_I64 && number->count == 1 ? *(const int64_t *)number->data
                                                                   : -1;
}

bool tu_journal_rewind(const tu_journal *journal, const tu_record *entry)
{
    TU_SCOPE;
    if (!tu_is_plain_file(journal->path) || journal->is_empty)
        return true;
    const bool has_lines = journal->separator || journal->format != &tu_stream_format;
    const tu_tensor *sample = has_lines ? NULL : encode(journal, entry);
    const tu_tensor *bytes = tu_read_file(journal->path);
    if (!bytes || (!has_lines && !sample))
        return false;
    const entries file = {bytes->data, sample ? (size_t)sample->count : 0};
    const int64_t wanted = *(const int64_t *)entry->fields.items->tensor->data;
    size_t end = start_of_entry(&file, (size_t)bytes->count);
    int64_t next = number_before(&file, end) + 1;
    for (; next > wanted && number_before(&file, end) == next - 1; next--)
        end = start_of_entry(&file, end - 1);
    return next != wanted || ftruncate(journal->fd, (off_t)end) == 0 ||
           tu_fail_writing(journal->path);
}
