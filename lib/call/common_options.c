#include "call/options.h"

#define AT(member) offsetof(tu_common, member)

const tu_option tu_common_options[] = {
    {"output", TU_OPTION_TEXT, AT(output.path), "PATH",
     "Write there instead of standard output. The extension names the format, and {n}, {key} or "
     "any other {FIELD} makes a file per record.",
     .letter = 'o'},
    {"format", TU_OPTION_TEXT, AT(output.format), "FMT",
     "The output format, whatever the extension; also on standard output."},
    {"header", TU_OPTION_FLAG, AT(output.header), NULL,
     "Write every field to CSV or TSV, as named columns."},
    {"stack", TU_OPTION_FLAG, AT(output.stack), NULL,
     "Stack all records on a new first axis, writing as they come."},
    {"chunks", TU_OPTION_TEXT, AT(output.chunks), "N,...",
     "The shape of a new Zarr array's chunks. Default: about 1 MiB."},
    {"at", TU_OPTION_TEXT, AT(output.at), "I,...",
     "Write the result as a region of the Zarr array of -o, from this position. Jobs may do so at "
     "once."},
    {"whole", TU_OPTION_TEXT, AT(output.whole), "SHAPE|FILE",
     "With --at, make the array if it is not there, in this shape or that of the file."},
    {"encoding", TU_OPTION_TEXT, AT(encoding), "NAME",
     "The encoding of text inputs, such as CP1251 or GBK."},
    {"fields", TU_OPTION_NAMES, AT(fields), "NAME,...",
     "Work on each of these fields instead of the main field. Globs work.", .letter = 'f'},
    {"params", TU_OPTION_REPEATED, AT(params), "FILE|NAME=OPERAND",
     "Make parameters of a file's fields, or of one operand. May be repeated.", .letter = 'p'},
    {"threads", TU_OPTION_POSITIVE, AT(threads), "N",
     "The number of threads, which never changes the output. Default: TU_THREADS, else one for "
     "each usable CPU.",
     .letter = 'j'},
    {"seed", TU_OPTION_TEXT, AT(seed), "N",
     "The seed of random draws. Default: TU_SEED, else a fresh one."},
    {"salt", TU_OPTION_TEXT, AT(salt), "TEXT",
     "Draw differently from a stage with the same options and seed."},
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

/* A stage that writes by itself reads what it adds to, of which an outer option says nothing. */
tu_encoding tu_stage_encoding(const tu_stage *stage)
{
    const bool inherits = stage->tool->hooks.output != TU_WRITES_ITSELF;
    while (inherits && !stage->common.encoding && stage->outer)
        stage = stage->outer;
    return stage->common.encoding;
}
