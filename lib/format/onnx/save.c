#include "format/onnx/save.h"

#include <string.h>

#include "format/onnx/store.h"
#include "io/atomic_file.h"
#include "io/paths.h"
#include "io/transaction.h"

static bool write_draft(tu_output *output, const tu_onnx_draft *draft)
{
    const char *frame = tu_text_string(draft->frame);
    size_t done = 0;
    for (size_t i = 0; output && i < draft->blocks.count; i++) {
        const tu_onnx_block *block = &draft->blocks.items[i];
        if (!tu_output_write(output, frame + done, block->place - done) ||
            !tu_output_tensor(output, block->tensor))
            return false;
        done = block->place;
    }
    return output && tu_output_write(output, frame + done, draft->frame->length - done);
}

static bool check_spares_data(const tu_onnx_store *store, const char *path)
{
    return !tu_onnx_is_data_file(store, path) ||
           tu_fail_usage("%s holds the weights of %s; save under another name", path, store->path);
}

static bool is_gzip(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && tu_is_any_of(dot + 1, "gz");
}

static bool save_alone(const tu_onnx_draft *model, const char *path)
{
    tu_output *output =
        tu_output_open(path, TU_OUTPUT_HOLD_BACK | (is_gzip(path) ? TU_OUTPUT_GZIP : 0) |
                                 (tu_is_file(path) ? TU_OUTPUT_DURABLE : 0));
    return write_draft(output, model) && tu_output_commit(output);
}

static bool add_file(tu_transaction *both, const tu_onnx_draft *draft, const char *path)
{
    tu_output *output = tu_transaction_open(both, path, TU_OUTPUT_REPLACE_LINK);
    return write_draft(output, draft) && tu_transaction_add(both, output);
}

/* An old model goes first, and the new one comes last, so that neither is ever beside the other's
 * data. */
static bool save_with_data(const tu_onnx_file *file, const tu_onnx_changes *changes,
                           const char *path, size_t most_bytes)
{
    if (!tu_is_plain_file(path) || is_gzip(path))
        return tu_fail_usage("a model of over 2 GiB can be saved only as a plain file");
    const char *data_path = tu_sprintf("%s.data", path);
    const char *folder = data_path ? tu_folder_of(path) : NULL;
    if (!folder ||
        (!tu_is_same_file(path, file->store->path) && !check_spares_data(file->store, data_path)))
        return false;
    const tu_onnx_drafts *drafts = tu_onnx_rewrite(file, changes, tu_base_name(data_path));
    if (drafts && tu_onnx_draft_size(&drafts->model) > most_bytes)
        return tu_fail("even without its raw data, the model has over 2 GiB");
    tu_transaction *both = drafts ? tu_transaction_new(folder) : NULL;
    return both && tu_transaction_remove(both, path) && add_file(both, &drafts->data, data_path) &&
           add_file(both, &drafts->model, path) && tu_transaction_commit(both);
}

bool tu_onnx_save(const tu_onnx_file *file, const tu_onnx_changes *changes, const char *path,
                  size_t most_bytes)
{
    TU_SCOPE;
    const tu_onnx_drafts *drafts = tu_onnx_rewrite(file, changes, NULL);
    if (!drafts || !check_spares_data(file->store, path))
        return false;
    return tu_onnx_draft_size(&drafts->model) <= most_bytes
               ? save_alone(&drafts->model, path)
               : save_with_data(file, changes, path, most_bytes);
}
