/* The rows of the stages. */
#include "path/stages.h"
#include "base/words.h"
#include "run/book.h"

#define LONGEST_PROGRAM 50

const char *cs_program_of(const struct cs_samples *samples, uint32_t process)
{
    const struct cs_sampled_process *own = &samples->processes.items[process];

    return cs_sampled_text(samples, own->command ? own->command : own->name);
}

char *cs_short_command(const char *command)
{
    char *first = cs_format("%.*s", (int)strcspn(command, " "), command), *text = cs_copy(cs_basename(first));
    const char *second = command + strlen(first);

    free(first);
    for (size_t length; *second == ' ' && (length = 1 + strcspn(second + 1, " ")) > 1; second += length) {
        const char *slash = memrchr(second, '/', length), *start = slash ? slash + 1 : second + 1;
        if (strlen(text) + (size_t)(second + length - start) > LONGEST_PROGRAM)
            break;
        cs_append(&text, " %.*s", (int)(second + length - start), start);
    }
    return text;
}

/* The package, or its part if the package itself was imported before. */
static char *name_import(const char *path, bool is_package_known)
{
    size_t length = 0;
    const char *package = cs_package_of(path, &length), *standard = cs_in_standard_library(path);
    const char *file = cs_basename(path),
               *folder = file > path + 1 ? memrchr(path, '/', (size_t)(file - 1 - path)) : NULL;
    const char *name = package                                       ? package
                       : standard                                    ? standard
                       : strcmp(file, "__init__.py") != 0 || !folder ? file
                                                                     : folder + 1;
    const char *rest = name + strcspn(name, "/.");

    if (*path == '<')
        return cs_copy("start Python");
    char *text = cs_format("import %.*s", (int)(rest - name), name);
    if (is_package_known && *rest == '/' && strcmp(rest, "/__init__.py") != 0)
        cs_append(&text, ".%.*s", (int)strcspn(rest + 1, "/."), rest + 1);
    return text;
}

/* "whole > part (deed)". A process's first stage has its program for the whole, unless it is the run's first. */
static char *name_stage(const struct cs_samples *samples, const struct cs_stage *stage, bool is_first_of_process,
                        bool follows_import, bool is_first)
{
    static const char *const deeds[CS_ACTIVITY_COUNT] = {
        [CS_IMPORT] = "importing", [CS_COMPILE] = "compiling",  [CS_DATA_LOADER] = "loading data",
        [CS_FILE] = "files",       [CS_PEER] = "meeting ranks", [CS_SLEEP] = "sleeping",
    };
    const struct cs_sampled_frame *frames = samples->frames.items, *call = &frames[stage->call];
    char *program = cs_short_command(cs_program_of(samples, stage->process)), *name = NULL;
    bool starts_a_process = is_first_of_process && !is_first;
    bool is_python = samples->processes.items[stage->process].sight == CS_SIGHT_PYTHON && !stage->is_tool;
    bool has_line = stage->call && is_python;

    if ((stage->frame || has_line) && (stage->above || starts_a_process))
        cs_append(&name, "%s" CS_STAGE_JOINT,
                  starts_a_process ? program : cs_sampled_text(samples, frames[stage->above].function));
    if (stage->is_import) {
        char *import = name_import(cs_sampled_text(samples, frames[stage->frame].place), follows_import);
        cs_append(&name, "%s", import);
        free(import);
    } else if (stage->frame) {
        cs_append(&name, "%s", cs_sampled_text(samples, frames[stage->frame].function));
    } else if (is_python && stage->has_no_frames && !is_first_of_process) {
        cs_append(&name, "end Python");
    } else if (has_line) {
        cs_append(&name, "%s:%u", cs_basename(cs_sampled_text(samples, call->place)), (unsigned)call->position);
    } else {
        cs_append(&name, "%s%s", program, stage->is_before_cuda ? ", before CUDA" : "");
    }
    if (deeds[stage->activity] && !stage->is_import)
        cs_append(&name, " (%s)", deeds[stage->activity]);
    free(program);
    return name;
}

static char *name_wholes(const struct cs_samples *samples, const struct cs_wholes *wholes)
{
    char *text = cs_copy("");

    for (unsigned i = 0; i < wholes->count; i++)
        cs_append(&text, "%s%s", i ? CS_STAGE_JOINT : "",
                  cs_sampled_text(samples, samples->frames.items[wholes->frames[i]].function));
    return text;
}

static void add_stage(struct cs_report *report, uint32_t pid, char *name, uint64_t end_ns)
{
    const struct cs_stage_row *last = report->stages.count ? &report->stages.items[report->stages.count - 1] : NULL;
    uint64_t start_ns = last ? last->start_ns + last->ns : 0;

    end_ns = MIN(end_ns, report->ready_ns);
    const char *kept = cs_keep_own(report, name);
    if (last && last->pid == pid && !strcmp(last->name, kept))
        report->stages.items[report->stages.count - 1].ns = MAX(end_ns, start_ns) - last->start_ns;
    else if (end_ns > start_ns)
        *CS_PUSH(report->stages) = (struct cs_stage_row){
            .name = kept, .within = "", .pid = pid, .start_ns = start_ns, .ns = end_ns - start_ns};
}

static void add_sampled_stages(const struct cs_run_book *book, struct cs_report *report,
                               const struct cs_part_of_run *part)
{
    const struct cs_samples *samples = part->path->members.samples;
    uint64_t *first_calls_ns = cs_alloc(samples->processes.count, sizeof *first_calls_ns);
    uint64_t to_run_ns = part->to_epoch_ns - book->when.start_ns;

    CS_EACH(process, part->path->notable)
        first_calls_ns[*process] = part->booked[*process].first_call_ns;
    struct cs_stages stages =
        cs_find_stages(part->path, report->ready_ns - to_run_ns, CS_MOST_STAGES - report->stages.count, first_calls_ns);
    CS_EACH(stage, stages.all) {
        const struct cs_sampled_frame *call = &samples->frames.items[stage->call];
        size_t before = report->stages.count;
        bool is_first_of_process = true, follows_import = false;
        for (const struct cs_stage *earlier = stages.all.items; earlier < stage; earlier++) {
            is_first_of_process &= earlier->process != stage->process;
            follows_import |= earlier->process == stage->process && earlier->is_import;
        }
        add_stage(report, samples->processes.items[stage->process].pid,
                  name_stage(samples, stage, is_first_of_process, follows_import, !before),
                  stage->when.end_ns + to_run_ns);
        if (report->stages.count > before)
            report->stages.items[before].within = cs_keep_own(report, name_wholes(samples, &stage->within));
        if (report->stages.count > before && stage->call)
            report->stages.items[before].site = (struct cs_site_row){
                .file = cs_keep(report, cs_sampled_text(samples, call->place)),
                .function = cs_keep(report, cs_sampled_text(samples, call->function)),
                .position = call->position,
            };
    }
    free(stages.all.items);
    free(first_calls_ns);
}

static void add_unsampled_stages(struct cs_report *report, const struct cs_process_row *process, uint64_t start_ns)
{
    const struct cs_startup_row *startup = &process->startup;
    char *program = cs_short_command(process->command);

    add_stage(report, process->pid, cs_format("%s, before CUDA", program), start_ns + startup->before_cuda_ns);
    add_stage(report, process->pid, cs_format("%s, starting CUDA", program),
              start_ns + startup->before_cuda_ns + startup->cuda_start_ns);
    add_stage(report, process->pid, cs_format("%s, first work", program), report->ready_ns);
    free(program);
}

void cs_add_stages(const struct cs_run_book *book, struct cs_report *report)
{
    const struct cs_process_row *process =
        &report->processes.items[book->ready_process == CS_NONE ? report->longest : book->ready_process];
    const struct cs_part_of_run *part = &book->parts.items[process->seat_part];
    uint64_t start_ns = part->when.start_ns - book->when.start_ns;

    if (start_ns >= report->ready_ns / CS_MOST_STAGES / CS_MOST_STAGES)
        add_stage(report, book->first_pid, cs_copy("earlier programs"), start_ns);
    if (part->path && part->path->legs.count && report->ready_ns > start_ns)
        add_sampled_stages(book, report, part);
    else
        add_unsampled_stages(report, process, start_ns);
}
