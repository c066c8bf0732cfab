#include "train/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/registry.h"
#include "format/text/table.h"
#include "io/atomic_file.h"
#include "io/path_pattern.h"
#include "run/pipeline.h"
#include "sink/stacker.h"

/* Whether a run that resumed without it would go differently. */
static bool needs_state(const tu_training *self)
{
    return self->optimizer->scheme.slots[0] ||
           (self->schedule &&
            (tu_expr_reads(self->schedule, "step") || tu_expr_draws(self->schedule)));
}

static bool trains_any(const tu_training *self, bool (*test)(const tu_tensor *))
{
    for (size_t i = 0; i < self->optimizer->params->fields.count; i++) {
        const tu_field *param = &self->optimizer->params->fields.items[i];
        if (test(param->tensor) && tu_is_trained(self, param))
            return true;
    }
    return false;
}

static bool may_write_state(const tu_call *call)
{
    const tu_training *self = call->state;
    const tu_format *format = tu_stage_sink_format(call);
    return !self->no_state && (!format || format->holds_all_fields);
}

/* Plain sgd needs none to take a step, but may need it to be resumed. */
bool tu_training_writes_state(const tu_call *call)
{
    const tu_training *self = call->state;
    return may_write_state(call) &&
           (needs_state(self) || self->is_given_count || self->checkpoint > 0 || self->keep_best ||
            tu_training_has_drawn(call->stage) || trains_any(self, tu_needs_master));
}

static tu_record *copy_params(const tu_training *self, const tu_record *params)
{
    tu_record *record = tu_record_copy(params);
    for (size_t i = 0; record && i < record->fields.count; i++)
        record->fields.items[i].is_result = tu_is_trained(self, &record->fields.items[i]);
    return record;
}

tu_record *tu_training_output(const tu_call *call, bool has_input_ended)
{
    const tu_training *self = call->state;
    const tu_record *last = self->optimizer->params;
    tu_record *record = copy_params(self, self->keep_best ? self->best->params : last);
    if (!record || !tu_training_writes_state(call))
        return record;
    return tu_optimizer_add_state(self->optimizer, NULL, record) &&
                   (!self->keep_best || tu_add_best(self->best, last, NULL, record)) &&
                   tu_add_history(call->stage, has_input_ended, record)
               ? record
               : NULL;
}

/* Those that -f lets a gradient come for. */
static const tu_record *find_moving(const tu_call *call)
{
    const tu_training *self = call->state;
    const tu_record *params = self->optimizer->params;
    tu_words chosen = {0};
    const bool is_narrowed = tu_record_select(params, &call->stage->common.fields, &chosen) &&
                             chosen.count > 0 && !self->model;
    tu_record *moving = tu_record_new();
    for (size_t i = 0; moving && i < (is_narrowed ? chosen.count : params->fields.count); i++) {
        const tu_field *param =
            is_narrowed ? tu_record_field(params, chosen.items[i]) : &params->fields.items[i];
        if (tu_is_trained(self, param) && !tu_record_add(moving, param->name, param->tensor))
            return NULL;
    }
    return moving;
}

/* The most that the output may come to hold, but for its numbers. */
static tu_record *foresee_output(const tu_call *call)
{
    const tu_training *self = call->state;
    tu_record *record = copy_params(self, self->optimizer->params);
    if (!record || !(self->model ? may_write_state(call) : tu_training_writes_state(call)))
        return record;
    const tu_record *moving = find_moving(call);
    if (moving && tu_optimizer_add_state(self->optimizer, moving, record) &&
        (!self->keep_best || tu_add_best(self->best, self->optimizer->params, moving, record)) &&
        tu_add_history(call->stage, self->checkpoint == 0, record))
        return record;
    return tu_fail_in_null("the state could not be saved (--no-state leaves it out)");
}

/* A format that holds every field takes any shape, so the numbers need not be written. */
static bool empty_floats(tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_inexact(field->tensor->dtype) &&
            !tu_record_set(record, field->name, tu_tensor_new(field->tensor->dtype, TU_SHAPE(0))))
            return false;
    }
    return true;
}

static bool try_format(const tu_format *format, bool stacks, tu_record *record)
{
    tu_output *trial = tu_output_spool(NULL);
    if (!trial || (format->holds_all_fields && !empty_floats(record)))
        return false;
    if (!stacks)
        return format->write(trial, record);
    tu_stacker *stacker = tu_stacker_new(format, trial, NULL);
    tu_record *stacked = NULL;
    return stacker && tu_stacker_add(stacker, record) && tu_stacker_finish(stacker, &stacked) &&
           (!stacked || format->write(trial, stacked));
}

/* Text, pictures and gzip may take less room than the numbers do. */
static size_t least_size(const tu_call *call, const tu_record *record)
{
    const tu_format *format = tu_stage_sink_format(call);
    const tu_sink_options *options = tu_stage_sink_options(call);
    const char *extension = strrchr(options->format ? options->format : options->path, '.');
    const bool is_raw =
        format == &tu_npy_format || (format->holds_all_fields && format != &tu_json_format);
    return is_raw && !(extension && strcasecmp(extension, ".gz") == 0) ? tu_record_size(record) : 0;
}

/* Writing nothing fails where writing something would, as on a closed descriptor. To open a FIFO
 * would wait for its reader. */
static bool try_device(const char *path)
{
    if (!path || tu_is_standard_output(path))
        return write(STDOUT_FILENO, "", 0) == 0 || tu_fail_writing("standard output");
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return true;
    const int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    const bool ok = (fd >= 0 && write(fd, "", 0) == 0) || tu_fail_writing(path);
    if (fd >= 0)
        close(fd);
    return ok;
}

/* A file that can be written may still not be replaced: one that is mounted by itself, or another
 * user's in a folder such as /tmp. rmdir asks for the same right, and never removes a file. */
static bool try_replacing(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_TYPE, &status) != 0 || !S_ISREG(status.stx_mode))
        return true;
    if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return tu_fail_fatal("cannot replace %s, which is mounted; mount its folder instead", path);
    return rmdir(path) == 0 || errno != EPERM || tu_fail_writing(path);
}

static bool try_place(const tu_call *call, const tu_record *record)
{
    const char *path = tu_stage_sink_options(call)->path;
    if (tu_sink_has_pattern(tu_stage_sink_options(call)) &&
        !((path = tu_path_for_record(path, record, 0)) && tu_make_parent_folders(path)))
        return false;
    if (!tu_is_plain_file(path))
        return try_device(path);
    const tu_atomic_file *file = tu_atomic_file_new(path, true);
    return file && try_replacing(file->target) &&
           (fallocate(file->fd, 0, 0, (off_t)least_size(call, record)) == 0 ||
            (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) || tu_fail_writing(path));
}

static bool is_below_f64(const tu_tensor *param)
{
    return param->dtype != TU_F64;
}

static bool check_checkpoints(const tu_call *call)
{
    const tu_format *format = tu_stage_sink_format(call);
    const char *path = tu_stage_sink_options(call)->path;
    if (!format || !tu_is_plain_file(path) || tu_sink_has_pattern(tu_stage_sink_options(call)))
        return tu_fail_usage("--checkpoint needs -o with the name of one file");
    if (tu_stage_sink_options(call)->stack)
        return tu_fail_usage("--stack would add an axis to the parameters of a --checkpoint");
    const bool is_text = format == &tu_json_format || tu_table_format(format);
    return !is_text || !trains_any(call->state, is_below_f64) ||
           tu_fail_usage(
               "%s would not keep the types of a --checkpoint; write .npz or .safetensors", path);
}

static bool check_single_tensor(const tu_call *call)
{
    const tu_training *self = call->state;
    const char *path = tu_stage_sink_options(call)->path;
    const bool will_resume = self->checkpoint > 0 || tu_params_come_from(call->stage, path);
    if (!self->no_state &&
        (needs_state(self) ||
         (will_resume && (self->keep_best || trains_any(self, tu_needs_master)))))
        return tu_fail_usage("%s cannot hold the state of %s; write .npz or .safetensors, or give "
                             "--no-state",
                             path ? path : "that format",
                             needs_state(self) ? self->optimizer->scheme.name
                             : self->keep_best ? "--keep-best"
                                               : "16-bit weights");
    return tu_count_trained(self) <= 1 ||
           tu_fail_usage("%s cannot hold %zu parameters; write .npz or .safetensors",
                         path ? path : "that format", tu_count_trained(self));
}

bool tu_check_training_output(const tu_call *call)
{
    TU_SCOPE;
    const tu_training *self = call->state;
    const tu_format *format = tu_stage_sink_format(call);
    if ((self->checkpoint > 0 && !check_checkpoints(call)) ||
        (format && !format->holds_all_fields && !check_single_tensor(call)))
        return false;
    tu_record *record = foresee_output(call);
    return record && (!format || (try_place(call, record) &&
                                  try_format(format, tu_stage_sink_options(call)->stack, record)));
}
