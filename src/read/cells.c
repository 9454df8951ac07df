#include "read/cells.h"

#include "base/text.h"
#include "format/cells.h"

/* A cell that ran again has a new number, and the later one stands. */
static void add_cell(struct cs_cells *cells, const char *heading)
{
    char *file = NULL;
    unsigned long number = strtoul(heading, &file, 10);
    size_t at = cells->all.count;

    CS_PUSH(cells->all)->name = number ? cs_format(CS_CELL_PREFIX "%lu>", number) : cs_copy("<magic>");
    if (file == heading || *file != ' ' || !file[1])
        return;
    cs_map_put(&cells->by_file, cs_mix_text(0, file + 1), at);
    cs_map_put(&cells->by_name, cs_mix_text(0, cells->all.items[at].name), at);
}

void cs_cells_read(struct cs_cells *cells, const char *text, size_t size)
{
    for (const char *end; size && (end = memchr(text, '\n', size)); size -= (size_t)(end + 1 - text), text = end + 1) {
        bool is_line = *text == CS_CELL_INDENT;
        char *line = cs_printable(text + is_line, (size_t)(end - text) - is_line);
        if (is_line && cells->all.count) {
            *CS_PUSH(cells->all.items[cells->all.count - 1].lines) = line;
            continue;
        }
        add_cell(cells, line);
        free(line);
    }
}

void cs_cells_free(struct cs_cells *cells)
{
    CS_EACH(cell, cells->all) {
        CS_EACH(line, cell->lines)
            free(*line);
        free(cell->lines.items);
        free(cell->name);
    }
    free(cells->all.items);
    cs_map_free(&cells->by_file);
    cs_map_free(&cells->by_name);
}

const char *cs_name_of_cell(const struct cs_cells *cells, const char *text)
{
    size_t at = cells->all.count ? cs_map_get(&cells->by_file, cs_mix_text(0, text)) : CS_NONE;

    return at == CS_NONE ? text : cells->all.items[at].name;
}

void cs_name_cells(const struct cs_cells *cells, char **texts, size_t count)
{
    for (char **text = texts; cells->all.count && text < texts + count; text++) {
        const char *name = cs_name_of_cell(cells, *text);
        if (name == *text)
            continue;
        free(*text);
        *text = cs_copy(name);
    }
}

const char *cs_line_of_cell(const struct cs_cells *cells, const char *name, unsigned line)
{
    size_t at = cs_map_get(&cells->by_name, cs_mix_text(0, name));

    return at != CS_NONE && line - 1 < cells->all.items[at].lines.count ? cells->all.items[at].lines.items[line - 1]
                                                                        : NULL;
}
