/* Files of pictures or tensors, and folders of them. */
#include "core/log.h"
#include "dataset/folder/layout.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/read/unread.h"
#include "io/member_path.h"

#define TABLE_EXTENSIONS "csv|tsv"
#define SAMPLE_EXTENSIONS TU_TENSOR_EXTENSIONS "|nii|h5|hdf5|" TABLE_EXTENSIONS

/* Beside other samples, a table is more likely about them than one of them, and HDF5 a model. */
static const char *sample_extensions(const tu_samples *files)
{
    static const char *const choices[] = {TU_TENSOR_EXTENSIONS, "nii", TABLE_EXTENSIONS};
    for (size_t choice = 0; choice < TU_COUNT(choices); choice++) {
        for (size_t i = 0; i < files->count; i++) {
            if (tu_has_extension(files->items[i].path, choices[choice]))
                return choices[choice];
        }
    }
    return "h5|hdf5";
}

/* Takes out the files that are no samples, and gives those that may be about them. */
static const tu_samples *take_out_others(tu_samples *files)
{
    const char *extensions = sample_extensions(files);
    tu_samples *others = tu_samples_new();
    size_t kept = 0;
    for (size_t i = 0; others && i < files->count; i++) {
        const tu_sample file = files->items[i];
        if (tu_has_extension(file.path, extensions))
            files->items[kept++] = file;
        else if (!tu_has_extension(file.path, "nii|h5|hdf5") && !tu_array_push(others, file))
            return NULL;
    }
    files->count = kept;
    return others;
}

static bool list_folder(tu_dataset *dataset)
{
    const bool is_guessed = dataset->options->kind < 0;
    dataset->samples = tu_samples_below(dataset->source,
                                        is_guessed ? SAMPLE_EXTENSIONS "|" TU_ANNOTATION_EXTENSIONS
                                                   : SAMPLE_EXTENSIONS,
                                        dataset->options->mask_folder);
    const tu_samples *others = dataset->samples ? take_out_others(dataset->samples) : NULL;
    if (!others || (is_guessed && !tu_refuse_unread(dataset, others)))
        return false;
    if (!is_guessed && others->count > 0)
        tu_warn("left out %zu tables among other files, such as %s", others->count,
                others->items[0].path);
    return tu_read_folder_layout(dataset);
}

static bool list_file(tu_dataset *dataset)
{
    const tu_sample sample = {tu_path_stem(tu_file_of(dataset->source)), dataset->source,
                              .number = TU_NO_LABEL};
    return sample.key && tu_array_push(dataset->samples, sample);
}

static bool open_files(tu_dataset *dataset)
{
    return (dataset->entries ? list_folder : list_file)(dataset) && tu_choose_part(dataset);
}

static bool load(tu_loading *loading)
{
    const tu_sample *sample = loading->sample;
    return tu_load_file(loading, sample->path) &&
           (sample->number == TU_NO_LABEL || tu_set_int(loading->record, "label", sample->number));
}

const tu_dataset_kind tu_files_kind = {.open = open_files, .load = load, .has_splits = true};
