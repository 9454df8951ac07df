/* Where in the user's program a row happens, and the text of that line. */
#include "report/process.h"

#include <stdio.h>
#include <sys/stat.h>

#define MAX_SOURCE_BYTES (16 << 20)
#define MAX_CODE_BYTES 200

json_t *cs_json_site(struct cs_model *model, const struct cs_key *key)
{
    const struct cs_site *site = cs_site_of(&model->sites, key);

    if (!site)
        return json_null();
    if (site->file)
        return json_pack("{ss si ss}", "file", site->file, "line", (int)site->line, "function", site->function);
    return json_pack("{ss sI ss*}", "module", site->module, "offset", cs_json_count(site->offset), "function",
                     *site->function ? site->function : NULL);
}

/* A trace from elsewhere must not be able to pull just any file into a report. */
static bool is_source(const char *path)
{
    static const char *const endings[] = {".py", ".pyx", ".c",  ".cc",  ".cpp", ".cxx", ".cu", ".cuh", ".h",
                                          ".hh", ".hpp", ".rs", ".f90", ".F90", ".cuf", ".go", ".zig"};

    for (size_t i = 0; i < CS_COUNT(endings); i++)
        if (cs_ends_with(path, endings[i]))
            return true;
    return false;
}

/* A file that was edited since the recording may have another line there by now. */
static json_t *read_code(const struct cs_model *model, const struct cs_site *site)
{
    struct stat status;
    json_t *code = NULL;
    char *line = NULL;
    size_t capacity = 0;

    if (!site || !site->file || !is_source(site->file) || stat(site->file, &status) || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_SOURCE_BYTES ||
        (uint64_t)status.st_mtim.tv_sec * CS_SECOND + (uint64_t)status.st_mtim.tv_nsec >
            model->trace->header.start_epoch_ns)
        return json_null();
    FILE *in = fopen(site->file, "re");
    for (unsigned number = 1; in && !code && getline(&line, &capacity, in) > 0; number++)
        if (number == site->line) {
            char *start = line + (cs_starts_with(line, "\xef\xbb\xbf") ? 3 : 0);
            start += strspn(start, " \t");
            for (char *tab = strchr(start, '\t'); tab; tab = strchr(tab, '\t'))
                *tab = ' ';
            char *text = cs_printable(start, MIN(strcspn(start, "\r\n"), MAX_CODE_BYTES));
            code = json_string(text);
            free(text);
        }
    if (in)
        fclose(in);
    free(line);
    return code ? code : json_null();
}

char *cs_add_place(json_t *row, struct cs_model *model, const struct cs_key *key)
{
    json_object_set_new(row, "site", cs_json_site(model, key));
    json_object_set_new(row, "code", read_code(model, cs_site_of(&model->sites, key)));
    json_object_set_new(row, "range",
                        key && key->range ? json_string(cs_trace_string(model->trace, key->range)) : json_null());
    return cs_site_text(json_object_get(row, "site"), true);
}
