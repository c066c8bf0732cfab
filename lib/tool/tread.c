#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "call/draws.h"
#include "call/options.h"
#include "dataset/read/loading.h"
#include "dataset/read/selection.h"
#include "format/image/deferred.h"
#include "io/path_pattern.h"
#include "run/pipeline.h"
#include "syntax/csv.h"
#include "tool/registry.h"
#include "tool/tread_plain.h"

typedef struct {
    tu_read_options read;
    const char *classes;
    int channels;
    const char *delimiter;
    const char *decimal;
    tu_csv_options csv;
    tu_selection_options select;
    const char *shard_text;
    const char *unless;
    bool shuffle;
    int64_t repeat;
    tu_plain_source plain;

    tu_selection *selection;
    tu_shard shard;
    int64_t listed; /* How many samples have reached --shard. */

    /* The first pass chooses. Later ones go by the tickets that it held, or else by its choices. */
    bool holds;
    bool has_chosen;
    TU_ARRAY(tu_choice) held;
    TU_ARRAY(bool) choices;
    bool has_lines;
    bool has_sample;
    size_t position;
    int64_t epoch;
} tread;

#define KINDS TU_DATASET_KINDS "|table"
#define AT(member) offsetof(tread, member)

static const tu_option options[] = {
    {"from", TU_OPTION_CHOICE, AT(read.kind), KINDS,
     "The kind of every SOURCE, whatever it looks like. A table gives one record, with a field for "
     "each column."},
    {"raw", TU_OPTION_TEXT, AT(plain.raw), "TYPE:SHAPE",
     "Read bare numbers: a record for each block of this type and shape, as in u16:512,512. A type "
     "such as u16be is big-endian."},
    {"offset", TU_OPTION_COUNT, AT(plain.layout.offset), "N",
     "With --raw, pass over the first N bytes of each SOURCE."},
    {"images", TU_OPTION_TEXT, AT(read.images), "DIR", "The folder of the annotated pictures."},
    {"masks", TU_OPTION_FLAG, AT(read.masks), NULL, "Add masks: each object's outline, filled."},
    {"detections", TU_OPTION_TEXT, AT(read.detections), "FILE",
     "Give the boxes and scores of this COCO results file in place of the annotations."},
    {"mask-dir", TU_OPTION_TEXT, AT(read.mask_folder), "DIR",
     "Add mask, from the picture of the same key in this folder."},
    {"classes", TU_OPTION_TEXT, AT(classes), "FILE",
     "Fix the classes and their order: a name per line, YOLO's YAML, a label map (.pbtxt), "
     "or Hugging Face's config.json."},
    {"rename-class", TU_OPTION_REPEATED, AT(select.renames), "OLD=NEW,...",
     "Rename these classes. Those that get one name become one class."},
    {"drop-class", TU_OPTION_REPEATED, AT(select.drops), "NAME,...",
     "Leave out these classes, with their objects."},
    {"prefix-keys", TU_OPTION_FLAG, AT(select.prefixes_keys), NULL,
     "Put each SOURCE's name in its keys, as a folder."},
    {"channels", TU_OPTION_CHOICE, AT(channels), "1|3|4|keep",
     "The channels of pictures. Default: 3, but a TIFF keeps its own."},
    {"no-images", TU_OPTION_FLAG, AT(read.no_images), NULL,
     "Give size and path in place of image, and decode no picture."},
    {"delimiter", TU_OPTION_TEXT, AT(delimiter), "CHAR",
     "The delimiter of CSV: a sign, or the word tab or space."},
    {"decimal", TU_OPTION_TEXT, AT(decimal), "MARK",
     "The decimal mark of CSV: a point or a comma. The other separates thousands."},
    {"skip-lines", TU_OPTION_COUNT, AT(csv.skipped_lines), "N",
     "Skip the first N lines of CSV. A row of numbers below them is no header."},
    {"parts", TU_OPTION_TEXT, AT(select.parts), "NAME=SHARE,...",
     "Divide the samples into new parts, as in train=.8,val=.2, by --seed, which here is 0 by "
     "default."},
    {"stratify", TU_OPTION_FLAG, AT(select.stratifies), NULL,
     "Give each of those parts its share of every class."},
    {"split", TU_OPTION_TEXT, AT(read.split), "NAME", "Read only this part, such as train or val."},
    {"list", TU_OPTION_TEXT, AT(select.list), "FILE",
     "Take only the samples that this file names, a line each, by a path below SOURCE or a key."},
    {"shard", TU_OPTION_TEXT, AT(shard_text), "K/N",
     "Then take every Nth sample from the Kth, counting from 0. K may be a range, as in 1-4/5."},
    {"unless", TU_OPTION_TEXT, AT(unless), "PATH",
     "Then leave out those for which this path, with {key} in it, exists."},
    {"shuffle", TU_OPTION_FLAG, AT(shuffle), NULL,
     "Give the samples in a random order, anew each pass."},
    {"repeat", TU_OPTION_COUNT, AT(repeat), "N", "Make N passes, and add epoch."},
    {0},
};

static const tu_example examples[] = {
    {"See what a dataset holds", "tread detection | tinfo --total"},
    {"List the annotations without decoding a picture",
     "tread --no-images detection -o boxes.jsonl"},
    {"Turn a folder of pictures into a .npy file each",
     "tread photos --channels keep -o 'arrays/{key}.npy'"},
    {"Rename a class, and divide the dataset",
     "tread detection --rename-class cat=pet --parts train=.7,val=.3 | twrite yolo pets"},
    {"Make ten passes in a random order",
     "tread detection --shuffle --repeat 10 --seed 1 -o epochs.npys"},
    {"Read a table's columns by name",
     "printf 'well,signal\\nA1,0.5\\nB2,0.8\\n' | tread --from table -o plate.npz"},
    {"Read frames of bare 16-bit numbers",
     "head -c 24576 /dev/zero | tread --raw u16:64,64 -o frames.npys"},
    {0},
};

static void release_tickets(void *state)
{
    tread *self = state;
    for (size_t i = 0; i < self->held.count; i++)
        tu_release(self->held.items[i].ticket.packed);
    free(self->held.items);
    free(self->choices.items);
}

static bool parse_delimiter(const char *text, char *delimiter)
{
    if (tu_choice_index("tab|\\t|\t", text) >= 0)
        *delimiter = '\t';
    else if (tu_choice_index("space| ", text) >= 0)
        *delimiter = ' ';
    else if (ispunct((unsigned char)*text) && !text[1] && !strchr("\"#+-.", *text))
        *delimiter = *text;
    return *delimiter || tu_fail_usage("--delimiter takes tab, space, or one sign other than "
                                       "\" # + - and the point, not '%s'",
                                       text);
}

static bool take_csv_options(tu_stage *stage)
{
    tread *self = stage->state;
    if (self->decimal && tu_choice_index(".|,", self->decimal) < 0)
        return tu_fail_usage("--decimal takes . or , but not '%s'", self->decimal);
    if (self->decimal)
        self->csv.decimal = *self->decimal;
    self->csv.has_skipped_lines = tu_stage_has(stage, "skip-lines");
    if (self->delimiter || self->csv.decimal || self->csv.has_skipped_lines)
        self->read.csv = &self->csv;
    return !self->delimiter || parse_delimiter(self->delimiter, &self->csv.delimiter);
}

static bool check_call(tu_stage *stage)
{
    static const int channels[] = {1, 3, 4, 0};
    tread *self = stage->state;
    self->read.channels =
        tu_stage_has(stage, "channels") ? channels[self->channels] : TU_USUAL_CHANNELS;
    if (!tu_stage_has(stage, "from"))
        self->read.kind = -1;
    if (!tu_stage_has(stage, "repeat"))
        self->repeat = 1;
    if (tu_stage_has(stage, "offset"))
        return tu_fail_usage("--offset goes with --raw");
    if (stage->files.count == 0)
        return tu_fail_usage("a SOURCE is needed: a folder, a file, or - for standard input");
    if (self->unless && !tu_pattern_has_only_key(self->unless))
        return tu_fail_usage("--unless needs a path with {key}, and without {n} or other fields");
    return tu_parse_shard(self->shard_text ? self->shard_text : "0/1", &self->shard);
}

static bool next_plain(const tu_call *call, tu_record **record)
{
    return tu_plain_source_next(&((tread *)call->state)->plain, call, record);
}

static bool setup(tu_stage *stage)
{
    tread *self = stage->state;
    stage->reads_own_files = true;
    if (!take_csv_options(stage))
        return false;
    if (self->plain.raw || self->read.kind == tu_choice_index(KINDS, "table")) {
        stage->hooks = (tu_hooks){.next = next_plain};
        self->plain.csv = self->read.csv;
        return tu_plain_source_setup(&self->plain, stage);
    }
    if (!check_call(stage))
        return false;
    self->read.classes = self->classes ? tu_classes_load(self->classes) : NULL;
    if (self->classes && !self->read.classes)
        return false;
    self->selection =
        tu_selection_open(&stage->files, &self->read, &self->select, tu_stage_skips_bad(stage));
    if (!self->selection)
        return false;
    const tu_collection *collection = tu_selection_collection(self->selection);
    self->has_lines = tu_collection_has_lines(collection);
    self->holds = self->shuffle || !tu_collection_is_packed(collection) ||
                  (self->repeat > 1 && tu_collection_has_pipe(collection));
    return tu_defer(release_tickets, self);
}

static bool is_wanted(tread *self, const tu_choice *choice)
{
    TU_SCOPE;
    if (!tu_shard_has(&self->shard, self->listed++))
        return false;
    const char *done =
        self->unless ? tu_path_for_key(self->unless, tu_selection_key(self->selection, choice), 0)
                     : NULL;
    return !done || access(done, F_OK) != 0;
}

/* Takes one step of a pass over the sources. At its end the ticket has no dataset. */
static bool walk(const tu_call *call, tu_choice *choice, bool *is_chosen)
{
    tread *self = call->state;
    const tu_before_wait before_wait = tu_stage_before_wait(call);
    *is_chosen = false;
    if (!tu_selection_next(self->selection, &before_wait, choice))
        return false;
    if (!choice->ticket.dataset)
        return true;
    if (self->has_chosen) {
        *is_chosen = self->position < self->choices.count && self->choices.items[self->position++];
        return true;
    }
    *is_chosen = is_wanted(self, choice);
    return self->holds || self->repeat == 1 || tu_array_push(&self->choices, *is_chosen);
}

static void start_pass(const tu_call *call)
{
    tread *self = call->state;
    self->position = 0;
    tu_random random = tu_random_fork(&call->stage->random, (uint64_t)self->epoch);
    for (size_t left = self->shuffle ? self->held.count : 0; left > 1; left--) {
        tu_choice *drawn = &self->held.items[tu_random_below(&random, (int64_t)left)];
        const tu_choice last = self->held.items[left - 1];
        self->held.items[left - 1] = *drawn;
        *drawn = last;
    }
}

static bool end_choosing(tread *self)
{
    const bool was_choosing = !self->has_chosen;
    self->has_chosen = true;
    return !was_choosing || tu_selection_check_list(self->selection);
}

static bool hold_all(const tu_call *call)
{
    tread *self = call->state;
    for (;;) {
        TU_SCOPE;
        tu_choice choice;
        bool is_chosen = false;
        if (!walk(call, &choice, &is_chosen) || (is_chosen && !tu_array_push(&self->held, choice)))
            return false;
        if (is_chosen)
            tu_retain(choice.ticket.packed);
        if (!choice.ticket.dataset)
            break;
    }
    if (__builtin_mul_overflow((int64_t)self->held.count, self->repeat, &call->stage->total))
        call->stage->total = 0;
    start_pass(call);
    return end_choosing(self);
}

/* The next sample of this pass, if there is one. */
static bool next_in_pass(const tu_call *call, tu_record **record)
{
    tread *self = call->state;
    if (self->holds && self->position < self->held.count) {
        *record = tu_selection_stub(self->selection, &self->held.items[self->position++]);
        return *record;
    }
    while (!self->holds) {
        TU_SCOPE;
        tu_choice choice;
        bool is_chosen = false;
        if (!walk(call, &choice, &is_chosen))
            return false;
        if (!choice.ticket.dataset)
            return end_choosing(self);
        if (is_chosen) {
            *record = tu_escape(tu_selection_stub(self->selection, &choice));
            return *record;
        }
    }
    return true;
}

static tu_portion portion_of(const tread *self)
{
    if (self->unless)
        return TU_REST_OF_DATASET;
    if (!tu_shard_is_all(&self->shard) || (self->select.parts && self->read.split))
        return TU_SHARD_OF_DATASET;
    /* Those may be what a --shard has left. */
    return self->has_lines ? TU_UNKNOWN_PORTION : TU_WHOLE_DATASET;
}

static bool next(const tu_call *call, tu_record **record)
{
    tread *self = call->state;
    /* A fresh seed would give each run other parts, so that training would see val. */
    self->select.seed = call->stage->is_seeded ? call->stage->random.key : 0;
    if (self->holds && !self->has_chosen && !hold_all(call))
        return false;
    for (*record = NULL; self->epoch < self->repeat;) {
        if (!next_in_pass(call, record))
            return false;
        if (*record) {
            self->has_sample = true;
            (*record)->from.portion = portion_of(self);
            return tu_set_int(*record, "(epoch)", self->epoch);
        }
        self->epoch = self->has_sample ? self->epoch + 1 : self->repeat;
        tu_selection_rewind(self->selection);
        start_pass(call);
    }
    return true;
}

static bool map(const tu_call *call, tu_record *record)
{
    const tread *self = call->state;
    tu_tensor *epoch =
        tu_stage_has(call->stage, "repeat") ? tu_record_get(record, "(epoch)") : NULL;
    return tu_record_remove(record, "(epoch)") &&
           tu_selection_load(self->selection, record, call->may_defer == &tu_undecoded_picture) &&
           (!epoch || tu_replace_epoch(record, epoch));
}

static bool finish(const tu_call *call)
{
    const tread *self = call->state;
    return !self->has_sample || tu_selection_check_classes(self->selection);
}

const tu_tool tu_tread_tool = {
    .name = "tread",
    .summary = "turn a dataset into records",
    .options = options,
    .examples = examples,
    .files = "SOURCE...",
    .state_size = sizeof(tread),
    .setup = setup,
    .hooks = {.next = next, .map = map, .finish = finish},
};
