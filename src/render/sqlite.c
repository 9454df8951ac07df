/* A database of the single calls and of what the model found. docs/export.md describes its tables. */
#include "advice/advice.h"
#include "base/mask.h"
#include "render/export.h"

#include <errno.h>
#include <sqlite3.h>

enum table {
    PROCESSES,
    THREADS,
    CALL_TYPES,
    EVENTS,
    SUMMARIES,
    CONFIGURATIONS,
    SETUPS,
    FINDINGS,
    DEVICE_EVENTS,
    HOST_TIME,
    SAMPLES,
    FRAMES,
    TABLE_COUNT
};

static const struct {
    const char *name;
    const char *columns; /* one letter a column: an integer, or text */
    const char *definition;
} tables[TABLE_COUNT] = {
    {"processes", "iittti",
     "process INTEGER PRIMARY KEY, pid INTEGER, host TEXT, rank INTEGER, command TEXT, complete INTEGER"},
    {"threads", "iitii", "process INTEGER, thread INTEGER, name TEXT, start_ns INTEGER, exit_ns INTEGER"},
    {"call_types", "iittttiitttitt",
     "process INTEGER, type INTEGER, api TEXT, library TEXT, role TEXT, description TEXT, status INTEGER, stream "
     "INTEGER, "
     "direction TEXT, memory TEXT, file TEXT, line INTEGER, function TEXT, range TEXT, PRIMARY KEY (process, type)"},
    {"events", "iiiiiii",
     "process INTEGER, type INTEGER, thread INTEGER, depth INTEGER, start_ns INTEGER, duration_ns INTEGER, bytes "
     "INTEGER"},
    {"summaries", "iiiiiii",
     "process INTEGER, type INTEGER, first_ns INTEGER, last_ns INTEGER, calls INTEGER, total_ns INTEGER, bytes "
     "INTEGER"},
    {"configurations", "iittiiii",
     "process INTEGER, configuration INTEGER, api TEXT, description TEXT, calls INTEGER, first_ns INTEGER, warm_ns "
     "INTEGER, "
     "penalty_ns INTEGER, PRIMARY KEY (process, configuration)"},
    {"setups", "iiiitti",
     "process INTEGER, configuration INTEGER, type INTEGER, start_ns INTEGER, kind TEXT, cause TEXT, duration_ns "
     "INTEGER"},
    {"findings", "iittiitt",
     "process INTEGER, type INTEGER, kind TEXT, title TEXT, cost_ns INTEGER, saving_ns INTEGER, evidence TEXT, fix "
     "TEXT"},
    {"device_events", "ittiii",
     "process INTEGER, activity TEXT, name TEXT, start_ns INTEGER, duration_ns INTEGER, bytes INTEGER"},
    {"host_time", "ittiiti",
     "process INTEGER, activity TEXT, phase TEXT, type INTEGER, duration_ns INTEGER, file TEXT, line INTEGER"},
    {"samples", "iitiiiti",
     "process INTEGER, pid INTEGER, program TEXT, thread INTEGER, start_ns INTEGER, duration_ns INTEGER, state TEXT, "
     "frame INTEGER"},
    {"frames", "iiititi",
     "process INTEGER, frame INTEGER, caller INTEGER, file TEXT, line INTEGER, function TEXT, offset INTEGER, PRIMARY "
     "KEY (process, frame)"},
};

#define NO_NUMBER UINT64_MAX

/* Starting a statement takes longer than storing a row, so events go in many at a time. Their values must stay below
 * the 999 that an old SQLite allows. */
#define EVENTS_AT_ONCE 128
#define EVENT_VALUES 6

struct writer {
    sqlite3 *database;
    sqlite3_stmt *inserts[TABLE_COUNT];
    sqlite3_stmt *insert_events;
    const struct cs_exported *process;
    struct cs_map frames; /* those of this process that have been written */
    char *error;
};

static void check(struct writer *writer, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !writer->error)
        writer->error = cs_copy(sqlite3_errmsg(writer->database));
}

/* A row's values after the process's number. Each is a number, or text, as the table's letters say. */
union value {
    uint64_t number;
    const char *text;
};

#define INSERT(writer, table, ...) insert(writer, table, (const union value[]){__VA_ARGS__})
#define TEXT(string)     \
    {                    \
        .text = (string) \
    }

static void insert_rows(struct writer *writer, sqlite3_stmt *statement, enum table table, const union value *values,
                        size_t rows)
{
    int at = 2;

    if (writer->error)
        return;
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)writer->process->number);
    while (rows--)
        for (const char *column = tables[table].columns + 1; *column; column++, values++, at++)
            if (*column == 't')
                sqlite3_bind_text(statement, at, values->text, -1, SQLITE_STATIC);
            else if (values->number == NO_NUMBER)
                sqlite3_bind_null(statement, at);
            else
                sqlite3_bind_int64(statement, at, (sqlite3_int64)values->number);
    check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void insert(struct writer *writer, enum table table, const union value *values)
{
    insert_rows(writer, writer->inserts[table], table, values, 1);
}

static uint64_t type_of(const struct cs_model *model, const struct cs_key *key)
{
    return key ? (uint64_t)(key - model->trace->keys.items) : NO_NUMBER;
}

static void put_type(struct writer *writer, const struct cs_key *key)
{
    struct cs_model *model = writer->process->model;
    const struct cs_site *site = cs_shown_site(&model->sites, key);
    char *description = key->subject ? cs_demangle(cs_trace_subject(model->trace, key->subject)) : NULL;
    bool is_copy = key->role == CS_ROLE_COPY;

    INSERT(writer, CALL_TYPES, {type_of(model, key)}, TEXT(cs_api_name(model, key)), TEXT(cs_api_library(model, key)),
           TEXT(cs_role_name(key->role)), TEXT(description), {key->status},
           {key->flags & CS_KEY_STREAM ? key->stream : NO_NUMBER},
           TEXT(is_copy ? cs_direction_name(cs_key_direction(key)) : NULL),
           TEXT(is_copy ? cs_memory_name(cs_key_memory(key)) : NULL), TEXT(site ? site->file : NULL),
           {site && site->file ? site->line : NO_NUMBER}, TEXT(site ? site->function : NULL),
           TEXT(key->range ? cs_trace_string(model->trace, key->range) : NULL));
    free(description);
}

static void put_events(struct writer *writer, struct cs_cursor cursor)
{
    union value rows[EVENTS_AT_ONCE * EVENT_VALUES], *end = rows;

    for (struct cs_event event; !writer->error && cs_cursor_next(&cursor, &event);) {
        if (event.kind != CS_EVENT_CALL && event.kind != CS_EVENT_NESTED)
            continue;
        bool has_bytes = (event.call.key->flags & (CS_KEY_AMOUNT | CS_KEY_EVENT | CS_KEY_PLAN)) == CS_KEY_AMOUNT;
        const union value row[EVENT_VALUES] = {{event.key_id},
                                               {cursor.thread},
                                               {event.kind == CS_EVENT_NESTED ? event.depth : 0},
                                               {cs_run_time(writer->process, event.call.start_ns)},
                                               {event.call.duration_ns},
                                               {has_bytes ? event.call.amount : NO_NUMBER}};
        end = mempcpy(end, row, sizeof row);
        if (end == rows + CS_COUNT(rows)) {
            insert_rows(writer, writer->insert_events, EVENTS, rows, EVENTS_AT_ONCE);
            end = rows;
        }
    }
    for (const union value *row = rows; row < end; row += EVENT_VALUES)
        insert(writer, EVENTS, row);
}

static void put_summaries(struct writer *writer, const struct cs_trace *trace)
{
    CS_EACH(calls, trace->folded)
        if (!calls->outer)
            INSERT(writer, SUMMARIES, {cs_key_id(trace, calls->key)}, {cs_run_time(writer->process, calls->first_ns)},
                   {cs_run_time(writer->process, calls->last_ns)}, {calls->calls}, {calls->total_ns}, {calls->bytes});
}

static void put_device_event(struct writer *writer, const struct cs_device_event *event)
{
    char *kernel = event->activity == CS_DEVICE_KERNEL
                       ? cs_demangle(cs_trace_subject(writer->process->model->trace, event->subject))
                       : NULL;
    bool moves = event->activity == CS_DEVICE_COPY || event->activity == CS_DEVICE_MIGRATION;

    INSERT(writer, DEVICE_EVENTS, TEXT(cs_device_activity_name(event->activity)),
           TEXT(moves ? cs_direction_name(event->direction) : kernel), {cs_run_time(writer->process, event->start_ns)},
           {event->duration_ns}, {kernel ? NO_NUMBER : event->bytes});
    free(kernel);
}

static void put_analysis(struct writer *writer, struct cs_model *model)
{
    struct cs_diagnosis diagnosis;

    CS_EACH(config, model->setup.configs)
        INSERT(writer, CONFIGURATIONS, {(uint64_t)(config - model->setup.configs.items)},
               TEXT(cs_api_name(model, config->key)), TEXT(config->description), {config->calls}, {config->first_ns},
               {config->warm.count ? cs_durations_quantile(&config->warm, 0.5) : NO_NUMBER},
               {cs_causes_total(&config->penalty)});
    CS_EACH(span, model->setup.spans)
        for (unsigned i = 0; i < CS_CAUSE_COUNT; i++)
            if (span->causes.ns[i])
                INSERT(writer, SETUPS, {span->config}, {type_of(model, cs_span_key(&model->setup, span))},
                       {cs_run_time(writer->process, span->when.start_ns)},
                       TEXT(cs_kind_name(cs_kind_of_recurrence(span->recurrence))), TEXT(cs_cause_name(i)),
                       {span->causes.ns[i]});
    cs_diagnose(&diagnosis, model);
    CS_EACH(finding, diagnosis.findings) {
        struct cs_whereabouts at = cs_whereabouts_of(model, finding);
        struct cs_advice advice = cs_advise(model, finding, at, NULL);
        INSERT(writer, FINDINGS, {type_of(model, finding->key)}, TEXT(cs_kind_name(finding->kind)), TEXT(advice.title),
               {finding->cost_ns}, {finding->saving_ns}, TEXT(advice.evidence), TEXT(advice.fix));
        cs_advice_free(&advice);
    }
    cs_diagnosis_free(&diagnosis);
}

static void put_host_time(struct writer *writer, struct cs_model *model)
{
    CS_EACH(entry, model->ledger.book.entries) {
        struct cs_part all = {.entry = (size_t)(entry - model->ledger.book.entries.items), .ns = entry->ns};
        struct cs_finding alone = {.stood = entry->stood, .claimed = {.parts = {.items = &all, .count = 1}}};
        const struct cs_site *site = entry->stood ? cs_whereabouts_of(model, &alone).site : NULL;
        if (entry->activity && entry->ns)
            INSERT(writer, HOST_TIME, TEXT(cs_activity_name(entry->activity)),
                   TEXT(cs_phase_name(entry->heading.phase)), {entry->heading.key ? entry->heading.key : NO_NUMBER},
                   {entry->ns}, TEXT(site ? site->file : NULL), {site && site->file ? site->line : NO_NUMBER});
    }
}

static void put_frames(struct writer *writer, const struct cs_samples *samples, uint32_t at)
{
    for (; at && cs_map_get(&writer->frames, at) == CS_NONE; at = samples->frames.items[at].caller) {
        const struct cs_sampled_frame *frame = &samples->frames.items[at];
        cs_map_put(&writer->frames, at, 0);
        INSERT(writer, FRAMES, {at}, {frame->caller ? frame->caller : NO_NUMBER},
               TEXT(cs_sampled_text(samples, frame->place)), {frame->is_native ? NO_NUMBER : frame->position},
               TEXT(frame->is_native ? NULL : cs_sampled_text(samples, frame->function)),
               {frame->is_native ? frame->position : NO_NUMBER});
    }
}

static void put_samples(const struct cs_sampled_thread *thread, void *data)
{
    struct writer *writer = data;
    const struct cs_samples *samples = writer->process->model->host.sampled.samples;
    const struct cs_sampled_process *process = &samples->processes.items[thread->process];

    CS_EACH(stretch, thread->stretches) {
        struct cs_interval when = cs_stretch_time(samples, thread, stretch);
        if (stretch->state == CS_ENDED)
            continue;
        put_frames(writer, samples, stretch->frame);
        INSERT(writer, SAMPLES, {process->pid}, TEXT(cs_sampled_text(samples, process->name)), {thread->id},
               {cs_run_time(writer->process, when.start_ns)}, {when.end_ns - when.start_ns},
               TEXT(cs_state_name(stretch)), {stretch->frame ? stretch->frame : NO_NUMBER});
    }
}

static void put_process(const struct cs_exported *process, void *data)
{
    struct writer *writer = data;
    struct cs_trace *trace = process->model->trace;
    struct cs_device_cursor cursor = {0};

    writer->process = process;
    INSERT(writer, PROCESSES, {trace->header.pid}, TEXT(cs_trace_fact(trace, "host")),
           TEXT(cs_trace_fact(trace, "rank")), TEXT(cs_trace_fact(trace, "command")),
           {trace->header.flags & CS_FILE_COMPLETE});
    CS_EACH(thread, process->model->setup.threads)
        if (thread->id)
            INSERT(writer, THREADS, {thread->id}, TEXT(cs_mask_name(thread->name).text),
                   {cs_run_time(process, thread->start_ns)},
                   {thread->exit_ns ? cs_run_time(process, thread->exit_ns) : NO_NUMBER});
    for (size_t i = 1; i < trace->keys.count; i++)
        put_type(writer, &trace->keys.items[i]);
    CS_EACH(lane, trace->lanes)
        put_events(writer, cs_cursor_start(trace, lane));
    put_summaries(writer, trace);
    for (struct cs_device_event event; cs_next_device_event(trace, &cursor, &event);)
        put_device_event(writer, &event);
    put_analysis(writer, process->model);
    put_host_time(writer, process->model);
    cs_each_exported_thread(process, put_samples, writer);
    cs_map_free(&writer->frames);
}

/* The first value is the process's number, for all of the rows. With no journal there is nothing to roll back to. */
static sqlite3_stmt *prepare_insert(struct writer *writer, enum table table, size_t rows)
{
    char *text = cs_format("INSERT OR FAIL INTO %s VALUES", tables[table].name);
    sqlite3_stmt *statement = NULL;

    for (size_t row = 0; row < rows; row++) {
        cs_append(&text, "%s (?1", row ? "," : "");
        for (size_t i = 1; tables[table].columns[i]; i++)
            cs_append(&text, ", ?");
        cs_append(&text, ")");
    }
    check(writer, sqlite3_prepare_v2(writer->database, text, -1, &statement, NULL));
    free(text);
    return statement;
}

static void create_table(struct writer *writer, enum table table)
{
    char *create = cs_format("CREATE TABLE %s (%s)", tables[table].name, tables[table].definition);

    check(writer, sqlite3_exec(writer->database, create, NULL, NULL, NULL));
    writer->inserts[table] = prepare_insert(writer, table, 1);
    if (table == EVENTS)
        writer->insert_events = prepare_insert(writer, table, EVENTS_AT_ONCE);
    free(create);
}

int cs_export_sqlite(const char *path, const struct cs_run *run, struct cs_symbols *symbols, char **error)
{
    struct writer writer = {0};

    check(&writer, sqlite3_open_v2(path, &writer.database,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    check(&writer, sqlite3_exec(writer.database,
                                "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA "
                                "user_version = 1; BEGIN",
                                NULL, NULL, NULL));
    for (unsigned table = 0; table < TABLE_COUNT && !writer.error; table++)
        create_table(&writer, table);
    int status = writer.error ? 0 : cs_export_each(run, symbols, put_process, &writer, error);
    check(&writer,
          sqlite3_exec(writer.database,
                       "CREATE VIEW calls AS SELECT * FROM events JOIN call_types USING (process, type); COMMIT", NULL,
                       NULL, NULL));
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(writer.inserts[table]);
    sqlite3_finalize(writer.insert_events);
    sqlite3_close(writer.database);
    if (writer.error && !status) {
        *error = cs_format("cannot write the database: %s", writer.error);
        status = -EIO;
    }
    free(writer.error);
    return status;
}
