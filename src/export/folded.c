/* Folded stacks of cold time, in microseconds, for flame graphs. */
#include "export/export.h"

#define LONGEST_NAME 200

/* A semicolon would begin another frame. */
static void add_frame(const char *name, void *stack)
{
    char **text = stack;
    size_t at = *text ? strlen(*text) + 1 : 0, length = MIN(strlen(name), LONGEST_NAME);

    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    cs_append(text, "%s%.*s", at ? ";" : "", (int)length, name);
    for (char *semicolon = strchr(*text + at, ';'); semicolon; semicolon = strchr(semicolon, ';'))
        *semicolon = ':';
}

static void add_process(const struct cs_exported *process, void *sums)
{
    struct cs_model *model = process->model;

    CS_EACH(setup, model->setups) {
        const struct cs_config *config = &model->configs.items[setup->config];
        char *stack = NULL;
        cs_each_function(&model->sites, cs_setup_key(model, setup), add_frame, &stack);
        add_frame(cs_api_name(model, config->key), &stack);
        if (config->key->subject)
            add_frame(config->description, &stack);
        for (unsigned i = 0; i < CS_CAUSE_COUNT; i++) {
            char *line = setup->causes.ns[i] ? cs_format("%s;%s", stack, cs_cause_name(i)) : NULL;
            if (line)
                json_object_set_new(
                    sums, line, json_real(json_real_value(json_object_get(sums, line)) + (double)setup->causes.ns[i]));
            free(line);
        }
        free(stack);
    }
}

int cs_export_folded(FILE *out, const struct cs_run *run, struct cs_symbols *symbols, char **error)
{
    json_t *sums = json_object(), *ns;
    int status = cs_export_each(run, symbols, add_process, sums, error);
    const char *stack;

    json_object_foreach(sums, stack, ns)
        if (json_real_value(ns) > 500)
            fprintf(out, "%s %.0f\n", stack, json_real_value(ns) / 1000);
    json_decref(sums);
    return status;
}
