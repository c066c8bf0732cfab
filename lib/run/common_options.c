#include "run/options.h"

#define AT(member) offsetof(tu_common, member)

const tu_option tu_common_options[] = {
    {"output", TU_OPTION_TEXT, AT(output.path), "PATH",
     "Write there, in the format that the extension names, and nothing to standard output. A path "
     "with {key} or {n} makes a file per record.",
     .letter = 'o'},
    {"format", TU_OPTION_TEXT, AT(output.format), "FMT",
     "The output format, whatever the extension; also on standard output."},
    {"stack", TU_OPTION_FLAG, AT(output.stack), NULL,
     "Stack all records on a new first axis, writing as they come."},
    {"fields", TU_OPTION_NAMES, AT(fields), "NAME,...",
     "The fields to work on, each by itself, in place of the main field. Globs are allowed.",
     .letter = 'f'},
    {"params", TU_OPTION_REPEATED, AT(params), "FILE|NAME=OPERAND",
     "Parameters: all of a file's named tensors, or one. May be repeated.", .letter = 'p'},
    {"threads", TU_OPTION_POSITIVE, AT(threads), "N",
     "Threads; else TU_THREADS, else the CPUs that the process may use. The output never depends "
     "on it.",
     .letter = 'j'},
    {"seed", TU_OPTION_TEXT, AT(seed), "N", "The seed of random draws; else TU_SEED, else fresh."},
    {"salt", TU_OPTION_TEXT, AT(salt), "TEXT",
     "Makes this stage draw differently from another with the same options and seed."},
    {"skip-bad", TU_OPTION_FLAG, AT(skip_bad), NULL,
     "Report a record or file that fails, leave it out, go on, and exit with 3."},
    {"unbuffered", TU_OPTION_FLAG, AT(output.unbuffered), NULL,
     "Send each record whole at once, for use as a coprocess."},
    {"progress", TU_OPTION_FLAG, AT(progress), NULL,
     "Show progress even where standard error is no terminal."},
    {"quiet", TU_OPTION_FLAG, AT(quiet), NULL, "Show neither progress nor warnings.",
     .letter = 'q'},
    {"verbose", TU_OPTION_FLAG, AT(verbose), NULL, "Explain choices.", .letter = 'v'},
    {"help", TU_OPTION_FLAG, AT(help), NULL, "Show examples and options.", .letter = 'h'},
    {"version", TU_OPTION_FLAG, AT(version), NULL, "Show the version."},
    {0},
};
