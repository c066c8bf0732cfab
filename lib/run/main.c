#include "run/main.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "call/help.h"
#include "core/cpu.h"
#include "core/interrupt.h"
#include "core/library.h"
#include "core/log.h"
#include "core/shortage.h"
#include "run/pipeline.h"
#include "run/progress.h"

enum { STATUS_FAILED = 1, STATUS_WRONG_CALL = 2 };

static const tu_tool *program;
static volatile sig_atomic_t failure_mark;
static volatile sig_atomic_t failure_status; /* If not 0, that of every failure. */

static void print_line(const char *line)
{
    tu_progress_erase();
    fprintf(stderr, "%s: %s\n", program->name, line);
}

static void prepare_for_sudden_end(void)
{
    tu_temporary_remove_all();
    tu_mark_standard_output((tu_failure_mark)failure_mark);
}

static void die_of(int signal_number)
{
    prepare_for_sudden_end();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void on_interrupt(int signal_number)
{
    if (!tu_interrupt_postpone(signal_number))
        die_of(signal_number);
}

static void end_at_once(const char *cause)
{
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported))
        pause(); /* Another thread met it first, and is about to end the process. */
    prepare_for_sudden_end();
    if (write(STDERR_FILENO, program->name, strlen(program->name)) > 0)
        (void)!write(STDERR_FILENO, cause, strlen(cause));
    _exit(failure_status ? failure_status : STATUS_FAILED);
}

/* Touching a mapped page beyond the end of its file raises SIGBUS. */
static void on_bus_error(int signal_number)
{
    (void)signal_number;
    end_at_once(": an input file shrank while it was being read\n");
}

static void on_crash(int signal_number)
{
    if (tu_library_excuse)
        end_at_once(tu_library_excuse);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* A sanitizer's own handler stays. */
static void handle_crash(int signal_number)
{
    struct sigaction before;
    sigaction(signal_number, &(struct sigaction){.sa_handler = on_crash}, &before);
    if (before.sa_handler != SIG_DFL)
        sigaction(signal_number, &before, NULL);
}

/* Without SA_RESTART, so that an interrupt that is put off still ends a wait for input. */
static void handle_signals(void)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < TU_COUNT(interrupts); i++) {
        struct sigaction before;
        sigaction(interrupts[i], &(struct sigaction){.sa_handler = on_interrupt}, &before);
        if (before.sa_handler == SIG_IGN)
            signal(interrupts[i], SIG_IGN);
    }
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
    handle_crash(SIGSEGV);
    handle_crash(SIGFPE);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Else a file would take a closed descriptor's number, and messages would be written into it.
 * Each is opened the wrong way round, so that using it still fails. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

static bool print_about(const tu_stage *stage)
{
    tu_text *text = stage->common.help ? tu_help_text(program) : tu_text_new();
    if (text && !stage->common.help)
        tu_text_printf(text, "%s (%s) %s\nKernels: %s\n", program->name, PACKAGE_NAME,
                       PACKAGE_VERSION, tu_cpu_name(tu_cpu_level()));
    tu_output *output = tu_output_open(NULL, 0);
    return output && tu_output_text(output, text) && tu_output_commit(output);
}

static void gather_switches(const tu_stage *stage, tu_common *switches)
{
    switches->quiet |= stage->common.quiet;
    switches->verbose |= stage->common.verbose;
    switches->progress |= stage->common.progress;
}

/* Those of the calls inside the pipeline count too. */
static tu_common apply_switches(const tu_stage *stage)
{
    tu_common switches = {0};
    gather_switches(stage, &switches);
    for (size_t i = 0; i < stage->before.count; i++) {
        for (const tu_stage *call = stage->before.items[i]; call; call = call->outer)
            gather_switches(call, &switches);
    }
    tu_log_to(print_line, switches.verbose ? TU_LOG_VERBOSE
                          : switches.quiet ? TU_LOG_ERROR
                                           : TU_LOG_WARNING);
    return switches;
}

/* Unasked, only the last tool of a shell pipeline shows progress, and not over its own output. */
static void choose_progress(const tu_stage *stage, const tu_common *switches)
{
    struct stat status;
    const bool has_terminal_to_itself =
        !tu_is_standard_output(stage->common.output.path) ||
        stage->hooks.output == TU_WRITES_ITSELF ||
        (fstat(STDOUT_FILENO, &status) == 0 && !S_ISFIFO(status.st_mode) && !isatty(STDOUT_FILENO));
    if (!switches->quiet && (switches->progress || has_terminal_to_itself))
        tu_progress_enable(program->name, switches->progress);
}

/* As in a shell, the last stage of a pipeline gives the status. */
static int failure_status_of(const tu_stage *stage)
{
    const tu_stages *inner = &stage->before;
    return (stage->is_group ? inner->items[inner->count - 1] : stage)->tool->failure_status;
}

static bool run(const tu_words *words, int *status)
{
    TU_SCOPE;
    bool ok = false;
    tu_stage *stage = tu_stage_parse(program, words, NULL, &ok);
    if (!stage)
        return false;
    if (stage->common.help || stage->common.version)
        return tu_read_environment() && print_about(stage);
    apply_switches(stage);
    failure_mark = (sig_atomic_t)tu_stage_failure_mark(stage);
    ok = ok && tu_read_environment() && tu_stage_prepare(stage);
    failure_mark = (sig_atomic_t)tu_stage_failure_mark(stage);
    if (!ok) {
        prepare_for_sudden_end();
        return false;
    }
    failure_status = failure_status_of(stage);
    const tu_common switches = apply_switches(stage);
    choose_progress(stage, &switches);
    return tu_pipeline_run(stage, status);
}

int tu_main(const tu_tool *tool, int argc, char **argv)
{
    program = tool;
    failure_status = tool->failure_status;
    occupy_standard_descriptors();
    handle_signals();
    int status = 0;
    const tu_words words = {(const char **)argv + 1, (size_t)tu_max(argc - 1, 0)};
    tu_shortage_begin();
    const bool ok = tu_shortage_end(run(&words, &status));
    const tu_error *error = tu_last_error();
    if (tu_interrupt_pending())
        die_of(tu_interrupt_pending());
    if (ok || error->kind == TU_ERROR_CLOSED)
        return status;
    print_line(error->message);
    if (failure_status)
        return failure_status;
    return error->kind == TU_ERROR_USAGE ? STATUS_WRONG_CALL : STATUS_FAILED;
}
