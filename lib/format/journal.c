#include "format/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/element.h"
#include "format/atomic_file.h"
#include "format/format.h"

struct tu_journal {
    tu_object object;
    const char *path;
    int fd;
    const tu_format *format;
    const char *separator; /* If not NULL it is a table, whatever the format. */
    bool needs_header;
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
    journal->needs_header = lseek(journal->fd, 0, SEEK_END) <= 0;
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
    for (size_t i = 0; text && journal->needs_header && i < count; i++)
        tu_text_printf(text, "%s%s", record->fields.items[i].name,
                       i + 1 < count ? journal->separator : "\n");
    for (size_t i = 0; text && i < count; i++)
        tu_text_printf(text, "%s%s", tu_number_at(record->fields.items[i].tensor, 0).text,
                       i + 1 < count ? journal->separator : "\n");
    journal->needs_header = false;
    return text && tu_text_string(text) &&
           write_all(journal, (tu_bytes){(unsigned char *)text->data, text->length});
}

/* A record goes out in one write, so that the file always ends between records. */
bool tu_journal_write(tu_journal *journal, const tu_record *record)
{
    TU_SCOPE;
    if (journal->separator)
        return write_row(journal, record);
    tu_output *spool = tu_output_spool(NULL);
    const tu_tensor *bytes =
        spool && journal->format->write(spool, record) ? tu_output_contents(spool) : NULL;
    return bytes && write_all(journal, tu_tensor_bytes(bytes));
}
