/* The coldspot command: one file a verb, and what they share. */
#pragma once

#include "report/fields.h"
#include "report/report.h"

#include <getopt.h>
#include <stdio.h>

enum { CS_EXIT_DONE, CS_EXIT_CHECK_FAILED, CS_EXIT_TROUBLE };

struct cs_verb {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *synopsis;
    const char *summary;
    const char *options;
};

extern const struct cs_verb cs_verb_run, cs_verb_report, cs_verb_diff, cs_verb_check, cs_verb_export, cs_verb_dump,
    cs_verb_symbols, cs_verb_doctor;

/* Like getopt_long, but it handles --help and mistakes itself, and exits. */
int cs_next_option(int count, char **arguments, const char *letters, const struct option *options);

_Noreturn void cs_usage_error(const char *format, ...) CS_PRINTF(1, 2);

/* Each exits with a message if the text is no such thing. */
uint64_t cs_time_option(const char *option, const char *text);
long cs_number_option(const char *option, const char *text);
const char *cs_choice_option(const char *option, const char *text, const char *choices);
const char *cs_kinds_option(const char *option, const char *text);

/* For an option that takes a list with commas, and may be given again. */
void cs_add_to_list(char **list, const char *text);

/* Prints the message and frees it. Returns CS_EXIT_TROUBLE. */
int cs_trouble(char *message);

/* Names the binaries that were missing or had changed. */
void cs_warn_of_symbols(const struct cs_symbols *symbols);

/* Finds a run and prints its warnings. Returns an exit status. */
int cs_find_run(struct cs_run *run, char *const *places, size_t count, const char *run_id);

/* The same, for a verb whose only arguments are --run and the traces. */
#define CS_RUN_OPTION "  --run ID  the run to read, where a directory holds several\n"
int cs_find_named_run(struct cs_run *run, int count, char **arguments);

/* Finds a run and reports on it, printing any warnings. NULL after an error has been printed. */
json_t *cs_load_report(char *const *places, size_t count, const char *run_id, struct cs_report_options options);

/* Whether this is one process's trace file. It takes nothing from a pipe. */
bool cs_holds_a_trace(const char *path);

/* A file is written under another name and then renamed, so a failure leaves what was there. */
struct cs_output {
    FILE *stream;
    const char *path; /* NULL for standard output */
    char *partial;    /* NULL unless it is to be renamed */
};

/* Both return an exit status, having printed any error. */
int cs_output_open(struct cs_output *output, const char *path);
int cs_output_close(struct cs_output *output, int status);

/* The shim that belongs with this program, or NULL. */
char *cs_find_shim(void);
#define CS_NO_SHIM "cannot find libcoldspot.so beside this program; install coldspot again"

/* Adds the shim to this process's LD_PRELOAD, for its children. Returns an exit status. */
int cs_preload_shim(void);

/* Why nothing can be preloaded into the program, or NULL. */
char *cs_why_no_preload(const char *program);
